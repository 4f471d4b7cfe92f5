#pragma once

#include <string>
#include <vector>

#include "dissectors/core/report/hosts/diagnosis.h"

namespace fabscope::hosts {

/// The reports that came, and what is known of those that did not.
struct Collection {
  std::vector<HostReport> reports;
  std::vector<MissingHost> missing;
  std::vector<Gap> unreadable;
};

/// Merges the reports and gives the verdict. `only`, unless empty, is the id of the one job to judge.
Diagnosis conclude(Collection collection, const std::string& only = {});

}  // namespace fabscope::hosts
