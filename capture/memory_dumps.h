#pragma once

#include <memory>
#include <string>
#include <vector>

#include "capture/source.h"

namespace fabscope::capture {

/// Gives each file whole as a Step::dump, in the order given, stamped with the time it was last written.
std::unique_ptr<Source> open_memory_dumps(std::vector<std::string> paths);

}  // namespace fabscope::capture
