#include "dissectors/core/base/histogram.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace fabscope {

std::uint64_t Histogram::middle_of(std::size_t bucket) {
  const std::size_t shift = std::max<std::size_t>(bucket >> kPrecisionBits, 1) - 1;
  const std::uint64_t lowest = (bucket - (shift << kPrecisionBits)) << shift;
  return lowest + (std::uint64_t{1} << shift) / 2;
}

void Histogram::flush() {
  if (!counted_) counted_ = std::make_unique<Counted>(Counted{.counts = {}, .first = pending_[0]});
  std::vector<std::uint32_t>& counts = counted_->counts;
  for (const Bucket bucket : pending_) {
    if (bucket < counted_->first)
      counts.insert(counts.begin(), std::exchange(counted_->first, bucket) - bucket, 0);
    const std::size_t index = bucket - counted_->first;
    if (index >= counts.size()) counts.resize(index + 1);
    if (++counts[index] < UINT32_MAX) continue;
    for (std::uint32_t& count : counts) count -= count / 2;  // which keeps the shares
  }
  counted_->samples += std::exchange(pending_size_, 0);
}

Percentiles Histogram::percentiles() const {
  return {count(), Duration(min_), *percentile(0.5), *percentile(0.99), *percentile(0.999), Duration(max_)};
}

std::optional<Duration> Histogram::percentile(double share) const {
  if (count() == 0) return std::nullopt;
  static const Counted none;
  const Counted& counted = counted_ ? *counted_ : none;
  const std::uint64_t weight =
      std::accumulate(counted.counts.begin(), counted.counts.end(), std::uint64_t{pending_size_});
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
        index == counted.counts.size() || (next < pending.size() && pending[next] < counted.first + index);
    bucket = from_pending ? pending[next++] : counted.first + index;
    seen += from_pending ? 1 : counted.counts[index++];
  }
  return Duration(std::clamp(middle_of(bucket), min_, max_));
}

}  // namespace fabscope
