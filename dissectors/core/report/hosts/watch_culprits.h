#pragma once

#include "dissectors/core/report/hosts/host_index.h"

namespace fabscope::hosts {

/// The diagnosis of the reports' watches alone. It has no verdict if there are none.
Diagnosis judge_watches(HostIndex& hosts);

}  // namespace fabscope::hosts
