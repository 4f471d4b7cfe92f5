#include "dissectors/core/report/hosts/merge.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <tuple>
#include <utility>

namespace fabscope::hosts {

std::vector<HostReport> merge(std::vector<HostReport> reports) {
  const auto identity = [](const HostReport& report) { return std::tie(report.host, report.addresses); };
  std::ranges::sort(reports, {}, identity);
  std::vector<HostReport> merged;
  for (HostReport& report : reports) {
    if (merged.empty() || identity(merged.back()) != identity(report)) {
      merged.push_back(std::move(report));
      continue;
    }
    HostReport& host = merged.back();
    if (host.inspection < report.inspection) host.inspection = std::move(report.inspection);  // by time first
    std::ranges::move(report.watches, std::back_inserter(host.watches));
  }
  for (HostReport& host : merged) {
    std::sort(host.watches.begin(), host.watches.end());
    host.watches.erase(std::unique(host.watches.begin(), host.watches.end()), host.watches.end());
  }
  return merged;
}

}  // namespace fabscope::hosts
