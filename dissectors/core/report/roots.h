#pragma once

#include <span>
#include <vector>

#include "dissectors/core/model/root.h"
#include "dissectors/core/report/job_hosts.h"

namespace fabscope {

/// The roots of some waits, the one that should lead first. `chosen` are places in the summary's list of
/// waits, in order.
std::vector<Root> find_roots(const Summary& summary, const JobHosts& jobs,
                             std::span<const std::size_t> chosen);
/// The same for the open waits above `note`.
std::vector<Root> find_open_roots(const Summary& summary, const JobHosts& jobs);

Precedence precedence_of(const Root& root, const Summary& summary, const JobHosts& jobs);

}  // namespace fabscope
