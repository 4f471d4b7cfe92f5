#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dissectors/core/report/job_hosts.h"

namespace fabscope {

/// The fault that a verdict leads with. It points into the summary.
struct Lead {
  const FindingKind* kind = nullptr;
  std::uint32_t finding = 0;       ///< Finding::index
  std::optional<Root> root;        ///< if it is a wait
  std::vector<std::string> hosts;  ///< where to look, sorted
  Root::Shape shape = Root::Shape::holder;
  /// If it is no wait: the findings of its kind that point to the same hosts, itself among them.
  std::vector<const Finding*> alike;
  /// A note on what the fault did to the job, such as a change of leader.
  const Finding* effect = nullptr;
  bool active = false;
  Time since;
  Time until;
};

/// Takes the worst fault, follows it to its root, and then prefers a finding that names the reason for it.
/// Empty if there is no fault. `summary.roots` must be up to date.
std::optional<Lead> find_lead(const Summary& summary, const JobHosts& jobs);

}  // namespace fabscope
