#pragma once

#include <cstdint>
#include <utility>

#include "dissectors/core/ring.h"

/// For rings whose items are sorted by a member `seq`.
namespace fabscope::rxd {

/// The index of the first item above `seq`.
template <typename T>
std::size_t index_above(const Ring<T>& ring, std::uint64_t seq) {
  std::size_t low = 0;
  std::size_t high = ring.size();
  if (high == 0 || ring.back().seq <= seq) return high;
  while (low < high) {
    const std::size_t middle = (low + high) / 2;
    if (ring[middle].seq <= seq) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

/// Rare, and the ring's cap bounds its cost.
template <typename T>
void sink_last(Ring<T>& ring) {
  for (std::size_t index = ring.size() - 1; index > 0 && ring[index - 1].seq > ring[index].seq; --index) {
    std::swap(ring[index - 1], ring[index]);
  }
}

template <typename T>
[[gnu::always_inline]] inline void insert_in_order(Ring<T>& ring, const T& item) {
  const bool in_order = ring.empty() || ring.back().seq <= item.seq;
  ring.push_back(item);
  if (!in_order) sink_last(ring);
}

}  // namespace fabscope::rxd
