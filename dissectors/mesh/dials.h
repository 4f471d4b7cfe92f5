#pragma once

#include "dissectors/core/track/flow_table.h"
#include "dissectors/mesh/fleet_table.h"

namespace fabscope::mesh {

/// Attempts to connect to members. Each comes from a new port, so they are followed by host and listener.
class Dials {
 public:
  Dials(Publisher& out, const Config& config, const FleetTable& fleet_table)
      : out_(out), config_(config), fleet_table_(fleet_table), runs_(out, limit.dials) {}

  void on_connect_event(const ConnectEvent& event);

 private:
  /// Attempts with no success between them.
  struct Run {
    explicit Run(Publisher& out) : expiry(out.timers(), [this, &out](Time) { end(out); }) {}
    void end(Publisher& out) {
      out.end_wait(wait);
      syns = 0;
      expiry.cancel();
    }
    EvictionRank eviction_rank() const {
      return {wait != 0 ? EvictionRank::Tier::waiting : EvictionRank::Tier::live, first.time};
    }

    PacketRef first;
    std::uint64_t syns = 0;
    std::string refusal;  ///< the last
    WaitId wait = 0;
    Timer expiry;
  };

  Run& run_for(const EndpointPair& key);

  Publisher& out_;
  const Config& config_;
  const FleetTable& fleet_table_;
  FlowTable<EndpointPair, Run> runs_;
};

}  // namespace fabscope::mesh
