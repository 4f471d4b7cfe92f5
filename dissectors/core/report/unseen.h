#pragma once

#include <vector>

#include "dissectors/core/model/summary.h"

namespace fabscope {

/// What the capture does not show, weightiest first, with at most one entry for each reason.
std::vector<Unseen> find_unseen(const Summary& summary);

}  // namespace fabscope
