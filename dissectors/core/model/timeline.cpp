#include "dissectors/core/model/timeline.h"

#include <algorithm>

namespace fabscope {

Time Timeline::advance_irregularly(Time stamp) {
  // Some records, such as pcapng's simple packets, have no stamp.
  if (stamp <= Time() || stamp >= kLatest) return now_;
  if (steps_.empty()) latest_stamp_ = now_;

  const Duration gap = stamp - (now_ - shift());
  const bool set_back = gap <= -kClockStep;
  const bool set_right_again = gap >= kClockStep && shift() > 0ns && stamp >= latest_stamp_;
  if (set_back || set_right_again) {
    if (steps_.size() == kRememberedSteps) steps_.pop_back();
    now_ += 1ns;  // so that each analysis time lies on one side of the step
    steps_.push_back({now_, std::max(now_ - stamp, 0ns)});
    return now_ = std::max(now_, stamp);
  }
  latest_stamp_ = std::max(latest_stamp_, stamp);
  return now_ += std::clamp(gap, 0ns, std::max(kLatest - now_, 0ns));
}

Time Timeline::idle_until(Time clock) const { return std::max(now_, clock + shift()); }

Time Timeline::stamp_of(Time time) const {
  const auto next = std::ranges::upper_bound(steps_, time, {}, &Step::from);
  return next == steps_.begin() ? time : time - std::prev(next)->shift;
}

}  // namespace fabscope
