#pragma once

#include <span>
#include <vector>

#include "dissectors/core/model/host_map.h"
#include "dissectors/core/model/root.h"

namespace fabscope {

/// The roots of the open waits above `note`, worst first, from waits that are sorted so.
std::vector<Root> find_roots(std::span<const Wait> waits, const HostMap& hosts);

}  // namespace fabscope
