#pragma once

#include <functional>
#include <string>
#include <vector>

#include "dissectors/core/base/result.h"
#include "probe/base/clock.h"
#include "probe/base/plan.h"

namespace fabscope::probe {

struct SelftestOptions {
  std::vector<std::string> protocols = {};  ///< empty for all
  std::string keep = {};                    ///< a folder for the captures
  std::uint32_t seed = 1;
};

/// One run in a network namespace of its own, checked against the findings in its capture.
struct Trial {
  std::string_view protocol;
  Fault fault = Fault::none;
  std::vector<std::string_view> findings = {};  ///< the expected one, and all above a note
  std::uint64_t counted = 0;                    ///< messages on which the probe and the core agree
  Result<> outcome = {};
};

/// Runs each protocol clean and with each of its faults. Call it before any thread starts.
Result<std::vector<Trial>> selftest(const SelftestOptions& options, const StopFlag& stop,
                                    const std::function<void(double share)>& on_progress);

}  // namespace fabscope::probe
