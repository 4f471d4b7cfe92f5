#pragma once

#include <chrono>

namespace fabscope {

using namespace std::chrono_literals;

using Duration = std::chrono::nanoseconds;
/// The core has no clock: every Time comes from a packet or a tick.
using Time = std::chrono::sys_time<Duration>;

constexpr double to_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }
constexpr double to_seconds(Time time) { return to_seconds(time.time_since_epoch()); }

}  // namespace fabscope
