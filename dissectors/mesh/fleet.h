#pragma once

#include <memory>

#include "dissectors/core/track/tracker.h"
#include "dissectors/mesh/decode.h"
#include "dissectors/mesh/documents.h"
#include "dissectors/mesh/election.h"
#include "dissectors/mesh/hearing.h"
#include "dissectors/mesh/lockstep.h"
#include "dissectors/mesh/moves.h"

namespace fabscope::mesh {

class Fleet;
/// How a link holds its fleet: it follows a merger, and points to null once the fleet is forgotten.
using FleetHandle = std::shared_ptr<Fleet*>;

/// The state of one fleet, from the frames of all its links.
class Fleet {
 public:
  Fleet(Publisher& out, const Patience& patience);
  ~Fleet();

  const FleetHandle& handle() const { return handles_.front(); }
  Members& members() { return members_; }
  const Members& members() const { return members_; }
  Hearing& hearing() { return hearing_; }
  const Election& election() const { return election_; }
  const Documents& documents() const { return documents_; }

  /// Whether it tells anything new of who and where the members are.
  bool enrol(const Identity& identity, PacketRef packet);
  void on_frame(const Decoded& frame, bool whole, const Origin& origin, Readings& readings);
  /// Takes over the members, history and links of what turned out to be part of this fleet.
  void absorb(Fleet& part);
  /// Ends what it holds open, before it is destroyed.
  void dissolve();
  void finish();

  // fleet_report.cpp
  void report(Report& report) const;
  Value facts() const;

 private:
  /// How far a member had come, and from when.
  struct Standing {
    std::uint64_t term = 0;
    DocumentId committed;
    PacketRef since;
  };

  void on_beat(const Beat& beat, const Origin& origin, Readings& readings);
  void on_state(const State& state, bool whole, const Origin& origin);
  bool is_current(const Beat& beat, const Origin& origin);
  void note_reconciling(const Beat& beat, const Origin& origin);
  void review();

  Mask everyone() const;
  std::string role_of(std::uint32_t system, Mask present) const;
  Table member_table(Mask present) const;
  Table leader_table() const;
  Table hearing_table(Mask present) const;
  std::string titled(std::string_view title) const;

  Members members_;
  Election election_{members_};
  Documents documents_{members_};
  Moves moves_{members_};
  Lockstep lockstep_{members_};
  Hearing hearing_{members_};
  std::array<std::vector<Standing>, kMostSystems> standings_;  // each member's latest few
  std::vector<FleetHandle> handles_;
  Timer timer_;
};

}  // namespace fabscope::mesh
