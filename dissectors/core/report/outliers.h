#pragma once

#include <string_view>
#include <vector>

#include "dissectors/core/model/summary.h"

namespace fabscope {

/// A flow that does much worse than the others of its protocol.
struct Outlier {
  const FlowSummary* flow;
  Role role;  ///< round_trip or latency, as a median in seconds; or resends, as a share of its messages
  double value;
  double usual;  ///< the median flow's
  double ratio;
};

/// Worst first, and at most a screenful.
std::vector<Outlier> find_outliers(const std::vector<FlowSummary>& flows);

}  // namespace fabscope
