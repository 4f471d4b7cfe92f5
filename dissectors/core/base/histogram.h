#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "dissectors/core/base/prefetch.h"
#include "dissectors/core/base/time.h"

namespace fabscope {

/// Latencies in log-linear buckets: percentiles within about 3%, exact extremes, and memory only for the
/// range that was seen.
class Histogram {
 public:
  void record(Duration sample) {
    const auto nanos = static_cast<std::uint64_t>(std::max(sample, 0ns).count());
    const std::size_t bucket = bucket_of(nanos);
    if (bucket - first_bucket_ >= counts_.size()) [[unlikely]] {
      cover(bucket);
    }
    ++counts_[bucket - first_bucket_];
    ++count_;
    min_ = std::min(min_, nanos);
    max_ = std::max(max_, nanos);
  }

  /// Begins to fetch the bucket that record() would count this sample in.
  void expect(Duration sample) const {
    const std::size_t index = bucket_of(static_cast<std::uint64_t>(sample.count())) - first_bucket_;
    if (index < counts_.size()) prefetch(&counts_[index], 1);
  }

  std::uint64_t count() const { return count_; }
  /// `share` is 0 for the minimum, 0.5 for the median and 1 for the maximum. Empty without samples.
  std::optional<Duration> percentile(double share) const;

 private:
  static constexpr int kPrecisionBits = 4;

  static std::size_t bucket_of(std::uint64_t nanos) {
    const int shift = 63 - __builtin_clzll(nanos | 1U << kPrecisionBits) - kPrecisionBits;
    return (static_cast<std::size_t>(shift) << kPrecisionBits) + (nanos >> shift);
  }
  static std::uint64_t middle_of(std::size_t bucket);
  void cover(std::size_t bucket);

  std::vector<std::uint64_t> counts_;
  std::size_t first_bucket_ = 0;
  std::uint64_t count_ = 0;
  std::uint64_t min_ = UINT64_MAX;
  std::uint64_t max_ = 0;
};

}  // namespace fabscope
