#pragma once

#include <cstdint>
#include <deque>

namespace fabscope::gui {

/// A sequence whose items keep their numbers when older ones are dropped. It grows without copying.
template <typename T>
class Sliding {
 public:
  std::uint64_t first() const { return first_; }
  std::uint64_t limit() const { return limit_; }  ///< one past the last
  std::uint64_t size() const { return limit_ - first_; }
  bool empty() const { return limit_ == first_; }
  bool has(std::uint64_t index) const { return first_ <= index && index < limit_; }

  const T& operator[](std::uint64_t index) const { return items_[index - first_]; }
  T& operator[](std::uint64_t index) { return items_[index - first_]; }
  const T& back() const { return items_.back(); }
  T& back() { return items_.back(); }

  void push(const T& item) {
    items_.push_back(item);
    ++limit_;
  }
  void drop_before(std::uint64_t index) {
    for (; first_ < index && !empty(); ++first_) items_.pop_front();
  }

  /// The number of the first item that is not `before`, which must hold for a prefix.
  template <typename Before>
  std::uint64_t partition_point(Before before) const {
    std::uint64_t low = first_;
    for (std::uint64_t high = limit_; low < high;) {
      const std::uint64_t middle = low + (high - low) / 2;
      if (before((*this)[middle])) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

 private:
  std::deque<T> items_;
  std::uint64_t first_ = 0;
  std::uint64_t limit_ = 0;
};

}  // namespace fabscope::gui
