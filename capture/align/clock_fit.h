#pragma once

#include <optional>
#include <vector>

#include "dissectors/core/model/alignment.h"

namespace fabscope::capture {

/// One transmission between two hosts, as stamped in two files.
struct SharedPacket {
  Time in_first;
  Time in_second;
  bool forward;  ///< which of the two hosts sent it
};

struct ClockFit {
  Skew skew;                      ///< of the second file against the first
  std::optional<Duration> error;  ///< unknown if all packets went one way
  /// Whether forward packets pass the first file's capture point first, if their timing tells.
  std::optional<bool> forward_leaves_first;
  bool same_capture_point = false;  ///< no time passes between the two files
};

/// No packet arrives before it leaves, so the quickest one each way bounds the offset from one side, and
/// the estimate is halfway between. Drift is assumed only if no fixed offset fits.
/// Empty if no steadily running clock explains the stamps.
std::optional<ClockFit> fit_clock(std::vector<SharedPacket> packets);

}  // namespace fabscope::capture
