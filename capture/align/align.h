#pragma once

#include <functional>

#include "capture/files.h"
#include "dissectors/core/model/alignment.h"

namespace fabscope::capture {

/// Told the share done, from 0 to 1. False gives up.
using AlignProgress = std::function<bool(double)>;

/// Opens `options.files` as captures from different hosts, merged on the first one's clock, and sets
/// `options.alignment`. An Analyzer with these options then says in its summary where packets were lost.
///
/// Each file is read twice before this returns, so none can be a pipe.
Result<std::unique_ptr<Source>> open_aligned(AnalyzerOptions& options, const ReadOptions& reading = {},
                                             const AlignProgress& progress = {});

}  // namespace fabscope::capture
