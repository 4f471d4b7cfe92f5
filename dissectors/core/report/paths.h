#pragma once

#include <span>
#include <utility>
#include <vector>

#include "dissectors/core/model/root.h"

namespace fabscope {

/// Two different hosts, as any numbers that tell hosts apart.
using HostPair = std::pair<std::size_t, std::size_t>;

/// What some failing paths have in common.
struct CommonPlace {
  Root::Shape shape;  ///< `path`, `cut_off` or `partition`
  std::vector<std::size_t> hosts;
  std::size_t paths;  ///< the distinct ones that end at `hosts`
};

/// The end that most of the paths share, or else the smaller side of a partition, or else both ends of the
/// first path. There must be one; direction and repeats do not matter.
CommonPlace find_common_place(std::span<const HostPair> paths);

}  // namespace fabscope
