#pragma once

#include "dissectors/core/model/summary.h"

namespace fabscope::cli {

/// The object of `--summary --json`, on one line.
void write_summary_json(const Summary& summary, bool nanoseconds, Text& out);

}  // namespace fabscope::cli
