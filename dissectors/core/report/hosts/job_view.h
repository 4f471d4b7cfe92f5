#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dissectors/core/report/hosts/host_index.h"

namespace fabscope::hosts {

/// One job over all the hosts that reported.
struct JobView {
  struct Part {
    const Inspection* inspection;
    const Job* job;
  };
  struct Member {
    const Rank* rank;
    HostId host;
    const Inspection* inspection;
    Activity activity;
  };

  std::string id;
  std::size_t size = 0;
  bool udp = false;
  bool rdma = false;
  std::map<HostId, Part> parts;
  std::vector<Member> members;  ///< by rank
  std::vector<RankRange> missing;

  std::size_t count(Activity activity) const;
  /// Too few ranks advance to say that the job does.
  bool still() const;
  /// For how long no TCP connection of a waiting rank has carried a byte.
  std::optional<Seconds> silence() const;
  /// The smallest first.
  std::vector<Group> groups(const HostIndex& hosts) const;
};

/// The jobs by id. `only`, unless empty, is a job's id or that of the Slurm job that holds it.
std::vector<JobView> view_jobs(const HostIndex& hosts, const std::string& only);

/// Whether the call waits for one other rank, as opposed to all.
bool is_point_to_point(const std::string& call);

}  // namespace fabscope::hosts
