#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "dissectors/core/model/wait.h"

namespace fabscope {

/// Where some waits end up when each is followed to whoever its holder waits for.
struct Root {
  enum class Shape : std::uint8_t {
    holder,     ///< it waits for nobody
    cycle,      ///< the waits come round again
    path,       ///< what fails is between two hosts
    cut_off,    ///< it is the end that several failing paths share
    partition,  ///< it is in the smaller of two groups, between which the paths fail
    fan_out,    ///< it waits for several silent hosts that nobody else waits for
  };

  Shape shape = Shape::holder;
  Party party;                     ///< named by its host if several parties there are meant
  std::vector<std::string> hosts;  ///< where to look, sorted
  std::vector<std::size_t> waits;  ///< all that it explains, as places in the summary's list
  std::size_t lead = 0;            ///< the most telling of those next to the root
  std::size_t other_hosts = 0;     ///< involved in them
  std::size_t paths = 0;           ///< the failing pairs of hosts, if the shape is made of paths
  /// The longest line of waiters, and then the root. A cycle ends as it began.
  std::vector<std::string> chain;
  Severity severity = Severity::warning;

  std::string_view shape_name() const {
    constexpr std::array kNames{"holder", "cycle", "path", "cut_off", "partition", "fan_out"};
    return kNames.at(static_cast<std::size_t>(shape));
  }
};

}  // namespace fabscope
