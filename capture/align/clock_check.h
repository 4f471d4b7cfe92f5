#pragma once

#include <string>
#include <vector>

#include <absl/functional/function_ref.h>

#include "capture/align/comparison.h"

/// Notices files that were given as one host's, and hold the same packets under different clocks. Merged by
/// their stamps, each packet would come again later, which reads as resends, restarts and silence.
namespace fabscope::capture {

/// A quick look, which may be wrong when it says yes. It gives up, and says no, when `goes_on` is false.
bool clocks_may_differ(const std::vector<std::string>& paths, absl::FunctionRef<bool()> goes_on);

/// The judgement, from whole surveys.
bool clocks_differ(const std::vector<Comparison>& comparisons, const std::vector<Survey>& surveys);

}  // namespace fabscope::capture
