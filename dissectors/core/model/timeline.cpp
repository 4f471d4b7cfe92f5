#include "dissectors/core/model/timeline.h"

#include <algorithm>
#include <utility>

namespace fabscope {

Duration Timeline::Shifts::at(Time time) const {
  const auto next = std::ranges::upper_bound(steps_, time, {}, &Step::from);
  return next == steps_.begin() ? 0ns : std::prev(next)->shift;
}

void Timeline::Shifts::add(Time from, Duration shift) {
  if (steps_.size() == kRememberedSteps) steps_.pop_back();
  steps_.push_back({steps_.empty() ? from : std::max(from, steps_.back().from), shift});
}

Time Timeline::reached() const { return std::max(now_, idle_) - steps_.latest(); }

Time Timeline::even_out(Time stamp) const {
  if (expected_) {
    const Time by_old_clock = stamp + settings_.latest() + expected_->by;
    const Duration disorder = std::min(std::chrono::abs(expected_->by) / 2, kClockStep);
    if (stamp <= expected_->noticed && by_old_clock >= reached() - disorder) return by_old_clock;
  }
  return stamp + settings_.latest();
}

Time Timeline::advance_irregularly(Time stamp, bool checked) {
  // Some records, such as pcapng's simple packets, have no stamp.
  if (stamp <= Time() || stamp >= kLatest) return now_;
  if (expected_ &&
      now_ - steps_.latest() > expected_->noticed + expected_->by + settings_.latest() + kClockStep) {
    expected_.reset();
  }
  const auto set_clock_to = [this](Time setting) {
    const Duration shift = reached() - setting;
    settings_.add(std::max(now_, idle_) + 1ns, shift);
  };
  if (const auto leap = std::exchange(leap_, std::nullopt); leap && stamp > *leap - kLeap / 2)
    set_clock_to(*leap);
  if (even_out(stamp) <= Time()) set_clock_to(stamp);

  const Time evened = even_out(stamp);
  const bool leaps = !checked && now_ != Time() && evened - std::max(reached(), latest_stamp_) >= kLeap;
  if (leaps) leap_ = stamp;
  if (!leaps) follow(evened);
  regular_gap_ = leaps || !steps_.empty() || !settings_.empty() ? 0ns : kLeap;
  return now_;
}

void Timeline::follow(Time evened) {
  if (steps_.empty()) latest_stamp_ = now_;
  const Duration gap = evened - (now_ - steps_.latest());
  const bool set_back = gap <= -kClockStep;
  const bool set_right_again = gap >= kClockStep && steps_.latest() > 0ns && evened >= latest_stamp_;
  if (set_back || set_right_again) {
    now_ += 1ns;  // so that each analysis time lies on one side of the step
    steps_.add(now_, std::max(now_ - evened, 0ns));
    now_ = std::max(now_, evened);
    return;
  }
  latest_stamp_ = std::max(latest_stamp_, evened);
  now_ += std::clamp(gap, 0ns, std::max(kLatest - now_, 0ns));
}

Time Timeline::idle_until(Time clock) {
  return idle_ = std::max({now_, idle_, even_out(clock) + steps_.latest()});
}

void Timeline::expect(ClockStep step) {
  settings_.add(step.noticed + settings_.latest() + steps_.latest(), settings_.latest() - step.by);
  expected_ = step;
  regular_gap_ = 0ns;
}

Time Timeline::stamp_of(Time time) const { return time - steps_.at(time) - settings_.at(time); }

}  // namespace fabscope
