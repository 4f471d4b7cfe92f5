#pragma once

#include "dissectors/core/report/hosts/job_view.h"

namespace fabscope::hosts {

/// The diagnosis of one job alone.
Diagnosis judge_job(const JobView& job, HostIndex& hosts);

}  // namespace fabscope::hosts
