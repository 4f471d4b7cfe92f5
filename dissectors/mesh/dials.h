#pragma once

#include "dissectors/core/track/flow_table.h"
#include "dissectors/mesh/fleet_table.h"

namespace fabscope::mesh {

/// Reports the runs of failed dials that `net` has counted, where they are to a member of a fleet.
class Dials {
 public:
  Dials(Publisher& out, const Config& config, const FleetTable& fleets)
      : out_(out), config_(config), fleets_(fleets), waits_(out, limit.dials) {}

  /// Whether the dial is to a member, or to where one would listen.
  bool is_to_member(const ConnectEvent& event) const;
  void on_connect_event(const ConnectEvent& event);

 private:
  struct OpenWait {
    explicit OpenWait(Publisher& out) : expiry(out.timers(), [this, &out](Time) { out.end_wait(id); }) {}
    EvictionRank eviction_rank() const {
      return {id != 0 ? EvictionRank::Tier::waiting : EvictionRank::Tier::closed, last};
    }

    WaitId id = 0;
    Time last;
    Timer expiry;  ///< ends the wait once the dialer has given up
  };

  WaitId& keep_waiting(const EndpointPair& key);

  Publisher& out_;
  const Config& config_;
  const FleetTable& fleets_;
  FlowTable<EndpointPair, OpenWait> waits_;  // by the dialer's host and the listener
};

}  // namespace fabscope::mesh
