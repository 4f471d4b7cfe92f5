#pragma once

#include "dissectors/core/track/publisher.h"

namespace fabscope::rxd {

/// The thresholds, read once.
struct Config {
  Duration stall;
  Duration dead;
  std::uint64_t storm_percent;
  std::uint64_t storm_resends;
};

/// Where the parts that watch one direction report to.
struct DirectionContext {
  Publisher& out;
  const Config& config;
  Flow& flow;
};

}  // namespace fabscope::rxd
