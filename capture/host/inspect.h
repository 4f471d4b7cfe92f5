#pragma once

#include <string>
#include <vector>

#include "dissectors/core/base/result.h"
#include "dissectors/core/report/hosts/host_report.h"

namespace fabscope::capture {

struct InspectOptions {
  bool echo = true;
  std::string only;                ///< the id of the one job to look at, or of its Slurm job
  std::vector<std::string> peers;  ///< addresses of the job's hosts, beside those that the host knows
};

/// Looks at this network namespace's sockets and ranks for about four seconds. Before it decodes any packet,
/// it gives up the process's rights for good.
Result<hosts::HostReport> inspect_host(const InspectOptions& options);

}  // namespace fabscope::capture
