#pragma once

#include <cstdint>
#include <vector>

#include "dissectors/core/track/publisher.h"
#include "dissectors/core/track/tracker.h"
#include "dissectors/net/budget.h"
#include "dissectors/net/findings.h"
#include "dissectors/net/tcp/connect_attempts.h"

namespace fabscope::net {

/// What all connections share.
struct TrackerState {
  Publisher& out;
  Config config;
  std::vector<Tracker*> trackers;
  ConnectAttempts attempts;
  Budget reordered;
  Budget undetected;
  std::size_t search_budget;  ///< bytes that may still be searched beyond each connection's own allowance
};

}  // namespace fabscope::net
