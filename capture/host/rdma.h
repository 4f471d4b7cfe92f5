#pragma once

#include <string>
#include <vector>

#include "dissectors/core/report/hosts/host_report.h"

namespace fabscope::capture {

/// Each port's state, and the whole count of each of its error counters.
std::vector<hosts::RdmaPort> read_rdma_ports(const std::string& folder = "/sys/class/infiniband");

/// `later`, with only the counters that have risen, and by how much.
std::vector<hosts::RdmaPort> rdma_changes(const std::vector<hosts::RdmaPort>& earlier,
                                          std::vector<hosts::RdmaPort> later);

}  // namespace fabscope::capture
