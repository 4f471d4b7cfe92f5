#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "dissectors/core/base/prefetch.h"

namespace fabscope {

/// A queue that keeps its memory, unlike std::deque, so steady traffic allocates nothing.
template <typename T>
class Ring {
 public:
  T& push_back(T item) { return append() = std::move(item); }
  /// A new last item, with stale contents. Filling it in place spares the stall of copying a fresh struct.
  T& append() {
    if (size_ == capacity_) [[unlikely]] {
      grow();
    }
    return (*this)[size_++];
  }
  void pop_front() {
    head_ = (head_ + 1) & (capacity_ - 1);
    --size_;
  }
  /// Of the item at `index` and the next, which need not be in use.
  [[gnu::always_inline]] void prefetch_pair(std::size_t index) const {
    if (capacity_ == 0) return;
    __builtin_prefetch(&(*this)[index]);
    prefetch_object((*this)[index + 1]);
  }
  void clear() { size_ = 0; }

  T& operator[](std::size_t index) { return items_[(head_ + index) & (capacity_ - 1)]; }
  const T& operator[](std::size_t index) const { return items_[(head_ + index) & (capacity_ - 1)]; }
  T& front() { return (*this)[0]; }
  const T& front() const { return (*this)[0]; }
  T& back() { return (*this)[size_ - 1]; }
  const T& back() const { return (*this)[size_ - 1]; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

 private:
  [[gnu::noinline]] void grow() {
    const std::uint32_t larger = std::max(2 * capacity_, 1U);
    auto moved = std::make_unique<T[]>(larger);
    for (std::size_t index = 0; index < size_; ++index) moved[index] = std::move((*this)[index]);
    items_ = std::move(moved);
    capacity_ = larger;
    head_ = 0;
  }

  std::unique_ptr<T[]> items_;
  std::uint32_t capacity_ = 0;  // a power of two
  std::uint32_t head_ = 0;
  std::uint32_t size_ = 0;
};

}  // namespace fabscope
