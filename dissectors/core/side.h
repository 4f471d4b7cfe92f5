#pragma once

#include <array>
#include <cstddef>

namespace fabscope {

/// One of a conversation's two ends, 0 or 1; also the direction in which that end sends.
using Side = std::size_t;

constexpr std::array<Side, 2> kSides{0, 1};
constexpr Side other(Side side) { return side ^ 1; }

}  // namespace fabscope
