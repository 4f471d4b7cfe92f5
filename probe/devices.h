#pragma once

#include <vector>

#include "dissectors/core/base/result.h"
#include "dissectors/core/model/value.h"

namespace fabscope::probe {

/// What this host can send through, and which rights are missing for it.
struct Inventory {
  Table interfaces;
  Table providers;
  Table rights;
};

Result<Inventory> take_inventory();

}  // namespace fabscope::probe
