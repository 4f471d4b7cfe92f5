#pragma once

#include <vector>

#include "dissectors/mesh/fleet.h"

namespace fabscope::mesh {

/// Sorts links into fleets. Nothing on the wire names a fleet. Only a listener's address is unique: a dialer
/// is just an id on a host, and two fleets can share hosts. So each new listener begins a fleet, and two
/// fleets merge if they have a member in common and no contradiction. They merge at once if their ports are
/// alike, and otherwise after enough time for a contradiction to show.
class FleetTable {
 public:
  FleetTable(Publisher& out, const Config& config);

  /// Brings `fleet` up to date with what a link knows of its ends, and fills in ids that only the fleet
  /// knows.
  void place(FleetHandle& fleet, std::array<Identity, 2>& ends, PacketRef packet);
  /// The fleet with a member that listens there.
  Fleet* fleet_at(const Endpoint& listener, std::uint32_t& system) const;
  /// The fleet with a member on the dialer's host that would dial this port.
  Fleet* fleet_dialling(const Endpoint& dialer, const Endpoint& listener, std::uint32_t& system) const;
  /// Merges what is left to merge, and numbers the fleets.
  void settle();

  /// Oldest first.
  const std::vector<std::unique_ptr<Fleet>>& fleets() const { return fleets_; }

 private:
  Fleet& add_fleet();
  Fleet& merge_into_older(Fleet& a, Fleet& b);
  void merge_matching(Fleet* fleet, bool settled);

  Publisher& out_;
  const Config& config_;
  std::vector<std::unique_ptr<Fleet>> fleets_;
  std::vector<FleetHandle> unsettled_;
  int last_number_ = 0;
  Timer timer_;
};

}  // namespace fabscope::mesh
