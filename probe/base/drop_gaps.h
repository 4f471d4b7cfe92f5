#pragma once

#include <random>

#include "probe/base/plan.h"

namespace fabscope::probe {

/// Random distances between dropped packets: `drop_one_in` on average, and always less than twice that.
class DropGaps {
 public:
  explicit DropGaps(const Plan& plan) : random_(plan.seed), mean_(plan.drop_one_in) {}

  std::uint64_t next() { return 1 + random_() % (2 * mean_ - 1); }

 private:
  std::mt19937 random_;
  std::uint64_t mean_;
};

}  // namespace fabscope::probe
