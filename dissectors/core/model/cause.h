#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "dissectors/core/model/finding.h"

namespace fabscope {

/// What the verdict leads with.
struct Cause {
  const FindingKind* kind = nullptr;
  std::uint32_t finding = 0;       ///< Finding::index of the one that the verdict quotes
  std::vector<std::string> hosts;  ///< where to look, sorted; empty if the capture does not tell
  bool active = false;             ///< it still goes on
  Time last_time;
};

/// Something that the capture does not show, and that so limits the verdict.
struct Unseen {
  /// Weightiest first.
  enum class Reason : std::uint8_t { empty, one_direction, snap_length, gap, limit, filtered, undecoded };

  Reason reason;
  std::string detail;  ///< a clause that can follow "but"
  std::string advice;

  std::string_view reason_name() const {
    constexpr std::array kNames{"empty", "one_direction", "snap_length", "gap",
                                "limit", "filtered",      "undecoded"};
    return kNames.at(static_cast<std::size_t>(reason));
  }
};

}  // namespace fabscope
