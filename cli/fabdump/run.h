#pragma once

#include "cli/fabdump/options.h"

namespace fabscope::cli {

/// Reads the input to its end, printing and recording as the options say.
ExitStatus run(Options options);

}  // namespace fabscope::cli
