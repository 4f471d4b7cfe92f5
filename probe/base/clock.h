#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>

#include "dissectors/core/base/time.h"

namespace fabscope::probe {

using Instant = std::chrono::steady_clock::time_point;
/// Set from a signal handler or another thread to end a run early.
using StopFlag = std::atomic<bool>;

/// Every loop checks its StopFlag at least this often.
constexpr Duration kStopCheckInterval = 50ms;

inline Instant now() { return std::chrono::steady_clock::now(); }

inline void sleep_until(Instant until, const StopFlag& stop) {
  while (!stop && now() < until) std::this_thread::sleep_until(std::min(until, now() + kStopCheckInterval));
}

}  // namespace fabscope::probe
