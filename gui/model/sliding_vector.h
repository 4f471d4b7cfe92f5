#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include <sys/mman.h>
#include <unistd.h>

namespace fabscope::gui {

/// A sequence whose items keep their numbers when older ones are dropped. It grows in chunks: a vector
/// would double the peak memory, and a deque's blocks are so small that allocating them slows loading.
template <typename T>
class SlidingVector {
 public:
  std::uint64_t first() const { return first_; }
  std::uint64_t limit() const { return limit_; }  ///< one past the last
  std::uint64_t size() const { return limit_ - first_; }
  bool empty() const { return limit_ == first_; }
  bool has(std::uint64_t index) const { return first_ <= index && index < limit_; }

  const T& operator[](std::uint64_t index) const {
    return chunks_[index / kChunk - first_ / kChunk][index % kChunk];
  }
  T& operator[](std::uint64_t index) { return chunks_[index / kChunk - first_ / kChunk][index % kChunk]; }
  const T& back() const { return chunks_.back().back(); }

  void push(const T& item) {
    if (limit_ % kChunk == 0) [[unlikely]] {
      add_chunk();
    }
    chunks_.back().push_back(item);
    ++limit_;
  }
  void drop_before(std::uint64_t index) {
    index = std::clamp(index, first_, limit_);
    chunks_.erase(chunks_.begin(),
                  chunks_.begin() + static_cast<std::ptrdiff_t>(index / kChunk - first_ / kChunk));
    first_ = index;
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
  static constexpr std::uint64_t kChunk = 1024;

  [[gnu::noinline]] void add_chunk() {
    std::vector<T>& chunk = chunks_.emplace_back();
    if (limit_ == 0) return chunk.reserve(4);  // most lanes stay small
    chunk.reserve(kChunk);
    // One call is cheaper than a fault for each page.
    const std::size_t into_page =
        reinterpret_cast<std::uintptr_t>(chunk.data()) % static_cast<std::size_t>(getpagesize());
    madvise(reinterpret_cast<char*>(chunk.data()) - into_page, into_page + kChunk * sizeof(T),
            MADV_POPULATE_WRITE);
  }

  std::vector<std::vector<T>> chunks_;
  std::uint64_t first_ = 0;
  std::uint64_t limit_ = 0;
};

}  // namespace fabscope::gui
