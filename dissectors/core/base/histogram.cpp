#include "dissectors/core/base/histogram.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

namespace fabscope {

std::uint64_t Histogram::middle_of(std::size_t bucket) {
  const std::size_t shift = std::max<std::size_t>(bucket >> kPrecisionBits, 1) - 1;
  const std::uint64_t lowest = (bucket - (shift << kPrecisionBits)) << shift;
  return lowest + (std::uint64_t{1} << shift) / 2;
}

void Histogram::cover(Bucket lowest, Bucket highest) {
  auto wider = std::make_unique<std::uint32_t[]>(highest - lowest + 1U);
  if (buckets_ > 0) std::copy_n(counts_.get(), buckets_, wider.get() + (first_ - lowest));
  counts_ = std::move(wider);
  first_ = lowest;
  buckets_ = static_cast<Bucket>(highest - lowest + 1);
}

void Histogram::flush() {
  const Bucket lowest = bucket_of(min_);
  const Bucket highest = bucket_of(max_);
  if (lowest != first_ || highest != first_ + buckets_ - 1) cover(lowest, highest);
  for (const Bucket bucket : pending_) {
    if (++counts_[bucket - first_] < UINT32_MAX) continue;
    for (std::uint32_t& count : std::span(counts_.get(), buckets_))
      count -= count / 2;  // which keeps the shares
  }
  flushed_ += std::exchange(pending_size_, 0);
}

Percentiles Histogram::percentiles() const {
  return {count(), Duration(min_), *percentile(0.5), *percentile(0.99), *percentile(0.999), Duration(max_)};
}

std::optional<Duration> Histogram::percentile(double share) const {
  if (count() == 0) return std::nullopt;
  const std::span<const std::uint32_t> counts(counts_.get(), buckets_);
  const std::uint64_t weight = std::accumulate(counts.begin(), counts.end(), std::uint64_t{pending_size_});
  const auto rank = static_cast<std::uint64_t>(std::ceil(share * static_cast<double>(weight)));
  if (rank <= 1) return Duration(min_);
  if (rank >= weight) return Duration(max_);

  // Walks the counted buckets and the pending samples together, in order.
  auto pending = pending_;
  std::fill(pending.begin() + pending_size_, pending.end(), UINT16_MAX);
  std::ranges::sort(pending);
  std::size_t index = 0;
  std::size_t next = 0;
  std::size_t bucket = 0;
  for (std::uint64_t seen = 0; seen < rank;) {
    const bool from_pending =
        index == counts.size() || (next < pending.size() && pending[next] < first_ + index);
    bucket = from_pending ? pending[next++] : first_ + index;
    seen += from_pending ? 1 : counts[index++];
  }
  return Duration(std::clamp(middle_of(bucket), min_, max_));
}

}  // namespace fabscope
