#pragma once

#include <cstdint>

#include "dissectors/core/base/ring.h"

namespace fabscope {

/// Packets or operations in flight, sorted by their member `seq`: a position that never wraps (see Sequence).
/// They join near the back and leave from the front.
template <typename T>
class SequenceRing : public Ring<T> {
 public:
  using Position = decltype(T::seq);

  /// The index of the first item above `seq`.
  std::size_t index_above(Position seq) const {
    std::size_t low = 0;
    std::size_t high = this->size();
    if (high == 0 || this->back().seq <= seq) return high;
    while (low < high) {
      const std::size_t middle = (low + high) / 2;
      if ((*this)[middle].seq <= seq) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  /// Null if there is no item at `seq`.
  T* find(Position seq) {
    const std::size_t above = index_above(seq);
    return above > 0 && (*this)[above - 1].seq == seq ? &(*this)[above - 1] : nullptr;
  }

  /// A new item at `seq`, for the caller to fill. Nearly always the last; the owner's cap bounds the rest.
  T& insert(Position seq) {
    std::size_t index = this->size();
    this->append();
    for (; index > 0 && (*this)[index - 1].seq > seq; --index) (*this)[index] = (*this)[index - 1];
    T& item = (*this)[index];
    item.seq = seq;
    return item;
  }
};

}  // namespace fabscope
