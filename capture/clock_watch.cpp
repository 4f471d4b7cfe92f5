#include "capture/clock_watch.h"

#include <chrono>

namespace fabscope::capture {

ClockWatch::Reading ClockWatch::read_clocks() {
  using std::chrono::steady_clock;
  return {steady_clock::now().time_since_epoch(), std::chrono::system_clock::now(),
          steady_clock::now().time_since_epoch()};
}

std::optional<ClockStep> ClockWatch::check(const Reading& reading) {
  constexpr Duration kLeastStep = 50ms;
  // The process may have been put aside between the readings.
  const Duration doubt = reading.monotonic_after - reading.monotonic_before;
  const Time boot = reading.real - reading.monotonic_before - doubt / 2;
  const Duration step = boot - boot_.value_or(boot);
  if (std::chrono::abs(step) < kLeastStep + doubt) {
    if (doubt < kLeastStep) boot_ = boot;
    return std::nullopt;
  }
  boot_ = boot;
  return ClockStep{step, reading.real - step};
}

}  // namespace fabscope::capture
