#pragma once

#include "dissectors/core/track/tracker.h"
#include "dissectors/oob/jobs.h"

namespace fabscope::oob {

/// The jobs as facts, tables and a status.
void report_jobs(const Jobs& jobs, const TrackerState& state, Report& report);

}  // namespace fabscope::oob
