#pragma once

#include <vector>

#include "dissectors/core/base/time.h"

namespace fabscope {

/// Turns capture stamps into analysis time, which never goes back. The two are equal in a sound capture.
/// A small step back, as between capture queues, is flattened; after a clock was set, time runs on from where
/// it stood, so that trackers see neither a negative interval nor an hour in which nothing takes time.
class Timeline {
 public:
  static constexpr Duration kClockStep = 1s;

  Time advance(Time stamp) {
    if (stamp >= now_ && stamp < kLatest && steps_.empty()) [[likely]] {
      return now_ = stamp;
    }
    return advance_irregularly(stamp);
  }
  /// For the host's clock between live packets, which may be ahead of a packet still in a buffer.
  Time idle_until(Time clock) const;

  Time now() const { return now_; }
  /// The capture's own stamp for an analysis time.
  Time stamp_of(Time time) const;

 private:
  // Leaves room to add any timeout without overflow.
  static constexpr Time kLatest{Duration(std::int64_t{3} << 61)};
  static constexpr std::size_t kRememberedSteps = 1024;

  struct Step {
    Time from;
    Duration shift;
  };

  Time advance_irregularly(Time stamp);
  Duration shift() const { return steps_.empty() ? 0ns : steps_.back().shift; }

  Time now_;
  Time latest_stamp_;
  std::vector<Step> steps_;
};

}  // namespace fabscope
