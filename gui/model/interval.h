#pragma once

#include <algorithm>

#include "dissectors/core/base/time.h"

namespace fabscope::gui {

/// Analysis times, both ends included.
struct Interval {
  Time from;
  Time to;

  static Interval between(Time a, Time b) { return {std::min(a, b), std::max(a, b)}; }

  Duration length() const { return to - from; }
  Time middle() const { return from + length() / 2; }
  bool contains(Time time) const { return from <= time && time <= to; }
  bool contains(Interval other) const { return from <= other.from && other.to <= to; }
  bool overlaps(Interval other) const { return from <= other.to && other.from <= to; }
  Interval joined(Interval other) const { return {std::min(from, other.from), std::max(to, other.to)}; }
  Interval widened(Duration margin) const {
    margin = std::min(margin, Duration(std::int64_t{1} << 58));  // a stamp may lie centuries ahead
    return {from - margin, to + margin};
  }
  bool operator==(const Interval&) const = default;
};

}  // namespace fabscope::gui
