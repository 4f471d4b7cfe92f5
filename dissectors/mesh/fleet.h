#pragma once

#include <memory>

#include "dissectors/core/track/tracker.h"
#include "dissectors/mesh/decode.h"
#include "dissectors/mesh/documents.h"
#include "dissectors/mesh/election.h"
#include "dissectors/mesh/lockstep.h"
#include "dissectors/mesh/moves.h"
#include "dissectors/mesh/reachability.h"

namespace fabscope::mesh {

class Fleet;
/// A link's pointer to its fleet. It is redirected when fleets merge, and null once the fleet is forgotten.
using FleetHandle = std::shared_ptr<Fleet*>;

/// The state of one fleet, from the frames of all its links.
class Fleet {
 public:
  Fleet(Publisher& out, const Config& config);
  ~Fleet();

  const FleetHandle& handle() const { return handles_.front(); }
  Members& members() { return members_; }
  const Members& members() const { return members_; }
  Reachability& reachability() { return reachability_; }
  const Election& election() const { return election_; }
  const Documents& documents() const { return documents_; }
  const Moves& moves() const { return moves_; }
  const Lockstep& lockstep() const { return lockstep_; }

  /// Adds or updates a member. True if the member or its address is new.
  bool add_member(const Identity& identity, PacketRef packet);
  void on_frame(const Decoded& frame, bool whole, const Origin& origin, Readings& readings);
  /// A member's host has refused a link for it, or taken one that the process does not answer.
  void on_member_down(std::uint32_t system, PacketRef packet);
  /// Takes over the members, history and links of what turned out to be part of this fleet.
  void merge(Fleet& part);
  /// Ends its open findings and waits. Call before destroying it.
  void end_conditions();
  void finish();

 private:
  /// A term and committed document that a member announced, and the first beat that did so.
  struct Announcement {
    std::uint64_t term = 0;
    DocumentId committed;
    PacketRef since;
  };

  void on_beat(const Beat& beat, const Origin& origin, Readings& readings);
  void on_state(const State& state, bool whole, const Origin& origin);
  bool is_current(const Beat& beat, const Origin& origin);
  void note_reconciling(const Beat& beat, const Origin& origin);
  void review();

  Members members_;
  Election election_{members_};
  Documents documents_{members_};
  Moves moves_{members_};
  Lockstep lockstep_{members_};
  Reachability reachability_{members_};
  std::array<std::vector<Announcement>, kMostSystems> announcements_;  // each member's latest few
  std::vector<FleetHandle> handles_;
  Timer timer_;
};

}  // namespace fabscope::mesh
