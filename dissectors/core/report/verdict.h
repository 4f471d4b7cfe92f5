#pragma once

#include "dissectors/core/model/summary.h"

namespace fabscope {

/// Fills in `verdict`, `advice`, `cause`, `unseen`, `roots` and the overview from the rest of a sorted
/// summary.
void conclude(Summary& summary);

}  // namespace fabscope
