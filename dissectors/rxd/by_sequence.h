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

/// Nearly always appends. The ring's cap bounds the cost of the rest.
template <typename T>
void insert_in_order(Ring<T>& ring, const T& item) {
  ring.push_back(item);
  for (std::size_t index = ring.size() - 1; index > 0 && ring[index - 1].seq > item.seq; --index) {
    std::swap(ring[index - 1], ring[index]);
  }
}

}  // namespace fabscope::rxd
