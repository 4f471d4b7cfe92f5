#pragma once

#include <array>
#include <string>
#include <vector>

#include "dissectors/mesh/conditions.h"
#include "dissectors/mesh/findings.h"
#include "dissectors/mesh/wire.h"

namespace fabscope::mesh {

/// The systems of a mask, for a range-based for.
class Systems {
 public:
  explicit Systems(Mask mask) : mask_(mask & (bit(kMostSystems) - 1)) {}

  Systems begin() const { return *this; }
  static Systems end() { return Systems(0); }
  std::uint32_t operator*() const { return static_cast<std::uint32_t>(std::countr_zero(mask_)); }
  void operator++() { mask_ &= mask_ - 1; }
  bool operator==(const Systems&) const = default;

 private:
  Mask mask_;
};

/// Who a member is, as one link shows it.
struct Identity {
  std::uint32_t system = kNone;
  Endpoint address;  ///< with the port that it listens on, or 0

  // From its JOIN.
  std::uint32_t version = 0;
  std::uint32_t systems = 0;
  std::uint32_t backend = 0;
  std::string host;
  std::string gpu;

  /// A host with several addresses need not dial from the one that it listens on.
  bool same_machine(const Identity& other) const {
    return address.same_host(other.address) || (!host.empty() && host == other.host);
  }
};

/// Where a frame came from. Either system may be kNone.
struct Origin {
  std::uint32_t from;
  std::uint32_t to;
  PacketRef packet;
  std::optional<Time> link_opened;  ///< empty if before the capture
  bool link_ended;  ///< if so, the frame is stale and says nothing of the member's present state
};

struct Member {
  Identity identity;
  Beat beat;  ///< the current one, without its texts
  std::string reason;
  PacketRef beat_packet;
  std::optional<Duration> interval;  ///< between its periodic beats
  Time heard;
  bool cut_off = false;  ///< one of its working links has closed since it was last heard
  /// Since it was last heard, its host has shown that the process is gone or stopped.
  bool down = false;
};

/// One direction of the latest link between two members.
struct LatestLink {
  std::uint64_t id = 0;  ///< Connection::id; 0 if none was captured
  bool open = false;
  // The capture may lack frames that were sent between these times.
  Time missed_from = {};
  Time missed_until = {};

  /// Frames may be missing between `last_seen` and `now`. A gap older than `memory` is forgotten.
  void note_missed(Time last_seen, Time now, Duration memory) {
    if (now - missed_until > memory) missed_from = last_seen;
    missed_until = now;
  }
};

/// What all parts of a fleet's tracker share: who its members are, and the state of each.
struct Members {
  Members(Publisher& publisher, const Config& limits)
      : out(publisher), config(limits), conditions(publisher) {}

  Member& operator[](std::size_t system) { return table[system]; }
  const Member& operator[](std::size_t system) const { return table[system]; }

  /// The members whose last beat is recent enough to be believed.
  Mask present(Time now) const;
  /// "system 1 (node-b)".
  Party party(std::uint32_t system) const;
  std::string name(std::uint32_t system) const { return party(system).name; }
  /// The one member's party, or "systems 0,2".
  Party parties(Mask mask) const;
  /// The same as the subject of a sentence: "each of systems 0,2".
  Party each_of(Mask mask) const;
  Party whole_fleet() const;
  /// The party of each, to name them as suspects.
  std::vector<Party> suspects(Mask mask) const;
  /// The configured size, or else the least that the ids seen allow.
  std::uint32_t least_size() const;
  /// Of two members that do not hear each other, a majority may hear one and nobody both. Then the other is
  /// cut off, with all whom that majority does not hear. Empty if the fault may be between the two alone.
  Mask cut_off_side(std::uint32_t a, std::uint32_t b) const;

  Publisher& out;
  const Config& config;
  Conditions conditions;
  std::array<Member, kMostSystems> table;
  std::array<std::array<LatestLink, kMostSystems>, kMostSystems> links;  ///< by sender, then receiver
  Mask known = 0;
  Mask listed = 0;         ///< in any up mask
  std::uint32_t size = 0;  ///< as configured; 0 until a link's JOINs agree on it
  int number = 0;          ///< among the capture's fleets, from 1; 0 while it may still be part of another
  Time heard;              ///< the last frame on any link
  PacketRef last_failed_link;  ///< the last attempt to reach a member that is down
  Time resumed;  ///< the first frame after all links were quiet, as when the capture misses a stretch
  std::vector<Endpoint> unnamed;  ///< a few link ends whose system the capture did not tell
};

}  // namespace fabscope::mesh
