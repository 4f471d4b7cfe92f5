#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dissectors/core/report/hosts/host_snapshot.h"

namespace fabscope::capture {

/// What the launcher's variables say, in the form of /proc/PID/environ. Hydra gives no job, which stays
/// empty.
std::optional<hosts::RankIdentity> rank_identity(std::string_view environment);

struct FoundProcesses {
  /// One for each rank; or, if there is no rank, the stopped processes that hold sockets.
  std::vector<hosts::Process> processes;
  std::size_t blocked = 0;  ///< processes whose memory could not be read in time
};

/// Among the processes of this network namespace that the user may inspect. `only`, unless empty, is the id
/// of a job or of a Slurm job.
FoundProcesses find_ranks(const std::vector<hosts::Socket>& sockets, const std::string& only);

}  // namespace fabscope::capture
