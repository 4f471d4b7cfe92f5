#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "dissectors/core/report/hosts/host_report.h"
#include "dissectors/core/report/hosts/host_snapshot.h"

namespace fabscope::hosts {

/// Loopback, or one of `addresses`.
bool is_local(std::string_view address, const std::vector<std::string>& addresses);

/// Joins sockets to the ranks that hold them, and folds them by job and peer. `addresses` are the host's own.
std::vector<Job> join(const HostSnapshot& snapshot, const std::vector<std::string>& addresses);

}  // namespace fabscope::hosts
