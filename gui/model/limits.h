#pragma once

#include "dissectors/core/finding.h"

/// The caps of what the viewer keeps, beside those of the analyzer.
namespace fabscope::gui::limit {

inline constexpr Limit kLanes{"lanes", 100'000, "further conversations share one lane"};
inline constexpr Limit kMessages{"messages of a file", 250'000'000, "the rest of the input is not read"};
inline constexpr Limit kStalls{"stalls shaded in one lane", 2'000, "the shortest are left out"};
inline constexpr Limit kFlags{"repeats of findings flagged in one lane", 2'000, "the rest are only counted"};
inline constexpr Limit kTracks{"kinds of fleet-wide spans", 16, "further kinds share the last row"};
inline constexpr Limit kLiveMessages{"messages of a live capture", 2'000'000, "the oldest are forgotten"};
inline constexpr Limit kLiveSpool{"temporary bytes of a live capture", 2U << 30, "the oldest are forgotten"};
inline constexpr Limit kBacklog{"bytes captured but not yet analysed", 64U << 20, "reading waits"};

}  // namespace fabscope::gui::limit
