#pragma once

#include <cstdint>

#include "dissectors/core/base/ring.h"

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

/// A new item for `seq`, for the caller to fill. Nearly always the last; the ring's cap bounds the rest.
template <typename T>
[[gnu::always_inline]] inline T& insert_in_order(Ring<T>& ring, std::uint64_t seq) {
  std::size_t index = ring.size();
  ring.append();
  for (; index > 0 && ring[index - 1].seq > seq; --index) ring[index] = ring[index - 1];
  ring[index].seq = seq;
  return ring[index];
}

}  // namespace fabscope::rxd
