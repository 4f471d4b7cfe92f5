#pragma once

#include <optional>

#include "dissectors/core/model/timeline.h"

namespace fabscope::capture {

/// Notices when the real-time clock is set, by comparing it with the monotonic one. NTP slews both alike. A
/// suspended host looks like a step, which suits: it has watched nothing meanwhile.
class ClockWatch {
 public:
  struct Reading {
    Duration monotonic_before;
    Time real;
    Duration monotonic_after;
  };
  static Reading read_clocks();

  /// The step since the last reading, if there was one.
  std::optional<ClockStep> check(const Reading& reading);

 private:
  std::optional<Time> boot_;  // the real time at which the monotonic clock was zero
};

}  // namespace fabscope::capture
