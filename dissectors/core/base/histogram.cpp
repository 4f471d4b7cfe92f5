#include "dissectors/core/base/histogram.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace fabscope {

std::uint64_t Histogram::middle_of(std::size_t bucket) {
  const std::size_t shift = std::max<std::size_t>(bucket >> kPrecisionBits, 1) - 1;
  const std::uint64_t lowest = (bucket - (shift << kPrecisionBits)) << shift;
  return lowest + (std::uint64_t{1} << shift) / 2;
}

void Histogram::cover(std::size_t bucket) {
  if (counts_.empty()) first_bucket_ = bucket;
  if (bucket < first_bucket_) {
    counts_.insert(counts_.begin(), first_bucket_ - bucket, 0);
    first_bucket_ = bucket;
  } else {
    counts_.resize(bucket - first_bucket_ + 1);
  }
}

void Histogram::halve() {
  for (std::uint32_t& count : counts_) count -= count / 2;
}

Percentiles Histogram::percentiles() const {
  return {count_, Duration(min_), *percentile(0.5), *percentile(0.99), *percentile(0.999), Duration(max_)};
}

std::optional<Duration> Histogram::percentile(double share) const {
  if (count_ == 0) return std::nullopt;
  const std::uint64_t weight =
      std::accumulate(counts_.begin(), counts_.end(), std::uint64_t{0});  // count_, until halve()
  const auto rank = static_cast<std::uint64_t>(std::ceil(share * static_cast<double>(weight)));
  if (rank <= 1) return Duration(min_);
  if (rank >= weight) return Duration(max_);
  std::size_t index = 0;
  for (std::uint64_t seen = counts_[0]; seen < rank;) seen += counts_[++index];
  return Duration(std::clamp(middle_of(first_bucket_ + index), min_, max_));
}

}  // namespace fabscope
