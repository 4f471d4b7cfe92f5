#include "dissectors/mesh/members.h"

#include <fmt/core.h>

#include "dissectors/mesh/texts.h"

namespace fabscope::mesh {

Mask Members::present(Time now) const {
  Mask mask = 0;
  for (const std::uint32_t system : Systems(known)) {
    const Member& member = table[system];
    const Duration max_age = std::max(config.dead, 3 * member.interval.value_or(0s) / 2);
    if (member.beat_packet.id && !member.cut_off && now - member.beat_packet.time <= max_age)
      mask |= bit(system);
  }
  return mask;
}

Party Members::party(std::uint32_t system) const {
  const std::string of_fleet = number > 1 ? fmt::format(" of fleet {}", number) : "";
  if (system == kNone) return {"an unidentified member" + of_fleet, {}};
  if ((known & bit(system)) == 0) return {fmt::format("system {}{}", system, of_fleet), {}};
  const Identity& identity = table[system].identity;
  const std::string address = identity.address.host_text();
  return {fmt::format("system {}{} ({})", system, of_fleet,
                      identity.host.empty() ? address : escaped(identity.host)),
          address, identity.address};
}

Party Members::parties(Mask mask) const {
  if (std::has_single_bit(mask)) return party(*Systems(mask));
  return {"systems " + mask_text(mask) + (number > 1 ? fmt::format(" of fleet {}", number) : ""), {}};
}

Party Members::each_of(Mask mask) const {
  Party some = parties(mask);
  if (!std::has_single_bit(mask)) some.name = "each of " + some.name;
  return some;
}

Party Members::whole_fleet() const {
  return {number > 1 ? fmt::format("fleet {}", number) : "the fleet", {}};
}

}  // namespace fabscope::mesh
