#pragma once

#include "dissectors/core/track/flow_table.h"
#include "dissectors/mesh/roster.h"

namespace fabscope::mesh {

/// Attempts to connect to members. Each comes from a new port, so they are followed by host and listener.
class Dials {
 public:
  Dials(Publisher& out, const Patience& patience, const Roster& roster)
      : out_(out), patience_(patience), roster_(roster), runs_(out, limit.dials) {}

  void on_connect_event(const ConnectEvent& dial);

 private:
  /// Attempts with no success between them.
  struct Run {
    explicit Run(Publisher& out) : lapse(out.timers(), [this, &out](Time) { end(out); }) {}
    void end(Publisher& out) {
      out.end_wait(wait);
      syns = 0;
      lapse.cancel();
    }
    EvictionRank eviction_rank() const {
      return {wait != 0 ? EvictionRank::Tier::waiting : EvictionRank::Tier::live, first.time};
    }

    PacketRef first;
    std::uint64_t syns = 0;
    std::string refusal;  ///< the last
    WaitId wait = 0;
    Timer lapse;
  };

  Run& run_for(const EndpointPair& key);

  Publisher& out_;
  const Patience& patience_;
  const Roster& roster_;
  FlowTable<EndpointPair, Run> runs_;
};

}  // namespace fabscope::mesh
