#pragma once

#include <cstddef>
#include <utility>

#include "dissectors/core/model/finding.h"

namespace fabscope::net {

/// Bytes that many buffers share under one Limit.
struct Budget {
  const Limit& limit;
  std::size_t used = 0;

  bool exceeded() const { return used > limit.cap; }
};

/// One buffer's part of a Budget, which it gives back when destroyed.
class Share {
 public:
  explicit Share(Budget& budget) : budget_(budget) {}
  Share(const Share&) = delete;
  Share& operator=(const Share&) = delete;
  ~Share() { set(0); }

  void set(std::size_t bytes) { budget_.used += bytes - std::exchange(bytes_, bytes); }
  std::size_t bytes() const { return bytes_; }
  const Budget& budget() const { return budget_; }

 private:
  Budget& budget_;
  std::size_t bytes_ = 0;
};

}  // namespace fabscope::net
