#pragma once

#include <vector>

#include "capture/align/clock_fit.h"
#include "capture/align/survey.h"

namespace fabscope::capture {

/// What the packets between two hosts say of two files that both hold them. Forward is from `hosts.lower` to
/// `hosts.higher`.
struct Comparison {
  std::size_t first;
  std::size_t second;
  EndpointPair hosts;
  std::optional<ClockFit> fit;  ///< empty if no steady clock explains the stamps

  std::size_t other_than(std::size_t file) const { return first + second - file; }
};

/// One for each pair of files and pair of hosts that share enough packets.
std::vector<Comparison> compare(const std::vector<Survey>& surveys);

}  // namespace fabscope::capture
