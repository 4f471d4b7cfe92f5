#pragma once

#include "dissectors/core/track/publisher.h"

namespace fabscope::rxd {

/// What all conversations share: where to report, and the thresholds.
struct TrackerState {
  Publisher& out;
  Duration stall;
  Duration dead;
  std::uint64_t storm_percent;
  std::uint64_t storm_resends;
};

/// What the parts that watch one direction need.
struct DirectionContext {
  const TrackerState& tracker;
  Flow& flow;

  Publisher& out() const { return tracker.out; }
};

}  // namespace fabscope::rxd
