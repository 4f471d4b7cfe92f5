#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <tuple>

#include "dissectors/core/base/time.h"
#include "dissectors/mesh/wire.h"

namespace fabscope::mesh {

/// Estimates ping_ms from one direction's beats. A member sends extra beats after a change, so a gap counts
/// only before a beat that repeats the last. Stalls and loss distort some gaps, so most of the latest must
/// agree.
class BeatInterval {
 public:
  void on_beat(const Beat& beat, std::optional<Duration> gap) {
    const Content content{beat.term, beat.leader, beat.committed.version, beat.applied, beat.status, beat.up};
    if (std::exchange(last_, content) != content || !gap || *gap < 5ms || *gap > 60s) return;
    gaps_[count_++ % gaps_.size()] = *gap;
    if (interval_ && near(*gap, *interval_) && count_ > gaps_.size()) return;

    std::array sorted = gaps_;
    const auto used = static_cast<std::ptrdiff_t>(std::min(count_, gaps_.size()));
    std::nth_element(sorted.begin(), sorted.begin() + used / 2, sorted.begin() + used);
    const Duration median = *(sorted.begin() + used / 2);
    const auto agreeing = std::count_if(sorted.begin(), sorted.begin() + used,
                                        [&](Duration each) { return near(each, median); });
    if (agreeing >= 3 && 3 * agreeing >= 2 * used) interval_ = median;
  }

  const std::optional<Duration>& value() const { return interval_; }

 private:
  using Content = std::tuple<std::uint64_t, std::uint32_t, std::uint64_t, std::uint64_t, Status, Mask>;

  static bool near(Duration gap, Duration usual) {
    return std::chrono::abs(gap - usual) <= usual / 10 + 10ms;
  }

  Content last_;
  std::array<Duration, 7> gaps_{};
  std::size_t count_ = 0;
  std::optional<Duration> interval_;
};

}  // namespace fabscope::mesh
