#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace fabscope::mxoe {

/// Which bytes of a message have been seen.
class Coverage {
 public:
  /// Returns how many of the bytes are new.
  std::uint64_t add(std::uint64_t from, std::uint64_t to) {
    if (from >= to) return 0;
    const auto first = std::ranges::lower_bound(runs_, from, {}, &Run::to);
    Run merged{from, to};
    std::uint64_t known = 0;
    auto last = first;
    for (; last != runs_.end() && last->from <= to; ++last) {
      known += last->to - last->from;
      merged = {std::min(merged.from, last->from), std::max(merged.to, last->to)};
    }
    runs_.insert(runs_.erase(first, last), merged);
    const std::uint64_t new_bytes = merged.to - merged.from - known;
    bytes_ += new_bytes;
    return new_bytes;
  }

  std::uint64_t bytes() const { return bytes_; }
  std::size_t runs() const { return runs_.size(); }

 private:
  struct Run {
    std::uint64_t from;
    std::uint64_t to;
  };

  std::vector<Run> runs_;  // in order, and never touching
  std::uint64_t bytes_ = 0;
};

}  // namespace fabscope::mxoe
