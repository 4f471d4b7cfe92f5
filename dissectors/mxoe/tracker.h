#pragma once

#include <memory>

#include "dissectors/core/track/tracker.h"
#include "dissectors/mxoe/rider.h"

namespace fabscope::mxoe {

std::unique_ptr<Tracker> make_tracker(const TrackerSetup& setup);

/// Lets `upper` claim the links of `tracker`, which make_tracker made.
void carry(Tracker& tracker, UpperLayer& upper);

}  // namespace fabscope::mxoe
