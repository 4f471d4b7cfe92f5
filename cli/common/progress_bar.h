#pragma once

#include <chrono>
#include <string_view>

namespace fabscope::cli {

/// A one-line bar on standard error, if that is a terminal and the work takes long enough to need one.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { erase(); }

  /// Redraws at most ten times a second. `share` runs from 0 to 1.
  void show(double share, std::string_view caption);
  void erase();

 private:
  bool terminal_;
  bool visible_ = false;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace fabscope::cli
