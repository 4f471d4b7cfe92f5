#pragma once

#include "dissectors/core/publisher.h"

namespace fabscope::rxd {

/// The thresholds, read once.
struct Tuning {
  Duration stall;
  Duration dead;
  std::uint64_t storm_percent;
  std::uint64_t storm_resends;
};

/// Where the parts that watch one direction report to.
struct Site {
  Publisher& out;
  const Tuning& tuning;
  Flow& flow;
};

}  // namespace fabscope::rxd
