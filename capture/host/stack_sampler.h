#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "capture/host/deadline.h"
#include "dissectors/core/report/hosts/host_snapshot.h"

namespace fabscope::capture {

/// Finds out, again and again, whether each rank is in its communication library.
///
/// A stopped rank is never touched, and a sleeping one only if its stack cannot be read otherwise.
class StackSampler {
 public:
  StackSampler();

  /// Adds a stack sample to each rank that gives one. A rank that has not stopped by `deadline` gives none.
  void sample(std::vector<hosts::Process>& processes, Clock::time_point deadline);

  /// It gave up on a thread of its own, which may be blocked for good.
  bool hung() const { return !reader_; }

  /// Calls that ranks were in, of libraries whose frames were never checked against the real thing.
  const std::set<std::string>& unchecked_calls() const { return unchecked_; }

 private:
  class Reader;

  std::shared_ptr<Reader> reader_;  // null once it has hung
  std::set<std::string> unchecked_;
};

}  // namespace fabscope::capture
