#pragma once

#include <vector>

#include "dissectors/core/report/hosts/host_report.h"

namespace fabscope::hosts {

/// One report for each host, which is known by its name and addresses together. Of a host's inspections the
/// latest stands, and its watches add. Neither order, grouping nor repeats change the result.
std::vector<HostReport> merge(std::vector<HostReport> reports);

}  // namespace fabscope::hosts
