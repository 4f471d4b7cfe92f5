#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "dissectors/core/model/wait.h"

namespace fabscope {

/// Where some open waits end up when each is followed to whoever its holder waits for.
struct Root {
  enum class Shape : std::uint8_t {
    holder,   ///< it waits for nobody
    cycle,    ///< the waits come round again
    cut_off,  ///< it and several hosts wait for each other
    fan_out,  ///< it waits for several hosts that nobody else waits for
  };

  Shape shape = Shape::holder;
  Party party;                     ///< named by its host if several parties there are meant
  std::vector<std::size_t> waits;  ///< all that it explains, as places in the list of waits
  std::size_t lead = 0;            ///< the worst of those next to the root
  std::size_t other_hosts = 0;     ///< involved in them
  /// The longest line of waiters, and then the root. A cycle ends as it began.
  std::vector<std::string> chain;
  Severity severity = Severity::warning;

  std::string_view shape_name() const {
    constexpr std::array kNames{"holder", "cycle", "cut_off", "fan_out"};
    return kNames.at(static_cast<std::size_t>(shape));
  }
};

}  // namespace fabscope
