#pragma once

#include <functional>
#include <string_view>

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

/// Opens them as open_files() does, unless they hold the same packets under different clocks. Then they are
/// from different hosts after all, and it does as open_aligned() does.
Result<std::unique_ptr<Source>> open_aligned_if_needed(AnalyzerOptions& options,
                                                       const ReadOptions& reading = {},
                                                       const AlignProgress& progress = {});

/// For the user, if that has set `options.alignment`.
constexpr std::string_view kAlignedUnasked =
    "the files hold the same packets under different clocks, so they are read as with --align";

}  // namespace fabscope::capture
