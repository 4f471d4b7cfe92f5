#pragma once

#include <string>
#include <vector>

#include "dissectors/core/report/hosts/job_view.h"

namespace fabscope::hosts {

/// What the sockets, echoes and counters say about the network under a job.
struct JobPaths {
  std::vector<Culprit> culprits;
  std::vector<OpenWait> waits;
  std::vector<std::string> notes;
  /// Why it is not certain that every path answers; empty if it is.
  std::string doubt;
};

/// A firewall also silences echoes, so they alone blame a host only if the job is `unexplained`: its ranks
/// wait, and no process is the reason.
JobPaths judge_paths(const JobView& job, HostIndex& hosts, bool unexplained);

}  // namespace fabscope::hosts
