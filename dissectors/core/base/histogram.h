#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "dissectors/core/base/time.h"

namespace fabscope {

struct Percentiles {
  std::uint64_t samples;
  Duration min, p50, p99, p999, max;
};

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
    if (++counts_[bucket - first_bucket_] == UINT32_MAX) [[unlikely]] {
      halve();
    }
    ++count_;
    min_ = std::min(min_, nanos);
    max_ = std::max(max_, nanos);
  }

  std::uint64_t count() const { return count_; }
  /// `share` is 0 for the minimum, 0.5 for the median and 1 for the maximum. Empty without samples.
  std::optional<Duration> percentile(double share) const;
  /// There must be a sample.
  Percentiles percentiles() const;

 private:
  static constexpr int kPrecisionBits = 4;

  static std::size_t bucket_of(std::uint64_t nanos) {
    const int shift = 63 - __builtin_clzll(nanos | 1U << kPrecisionBits) - kPrecisionBits;
    return (static_cast<std::size_t>(shift) << kPrecisionBits) + (nanos >> shift);
  }
  static std::uint64_t middle_of(std::size_t bucket);
  void cover(std::size_t bucket);
  void halve();

  std::vector<std::uint32_t> counts_;
  std::size_t first_bucket_ = 0;
  std::uint64_t count_ = 0;
  std::uint64_t min_ = UINT64_MAX;
  std::uint64_t max_ = 0;
};

}  // namespace fabscope
