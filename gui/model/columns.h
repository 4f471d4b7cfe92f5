#pragma once

#include <vector>

#include "gui/model/lane.h"
#include "gui/model/viewport.h"

namespace fabscope::gui {

/// A lane summed up for each pixel column of a scale. The cost depends on the width, not on the number of
/// messages.
struct Columns {
  static constexpr int kWidth = 2;

  Columns(const Lane& lane, const Scale& scale);

  RowDigest before;  ///< where the gauges and acknowledgements stood at the left edge
  std::vector<RowDigest> cells;
};

/// For each column of a scale, the worst of the stalls that cover it.
struct StallColumns {
  explicit StallColumns(const Scale& whole);
  /// One direction's stalls.
  StallColumns(const Scale& whole, const Lane& lane, Side side, Time now);

  void add(const Wait& wait, Time now);

  Scale scale;
  std::vector<std::optional<Severity>> cells;
};

/// A track summed up for each pixel column of a scale.
struct SpanColumns {
  SpanColumns(const Track& track, const Scale& scale);

  std::vector<bool> busy;  ///< by column: covered by operations too short or too many to draw one by one
  std::vector<Span> wide;
};

}  // namespace fabscope::gui
