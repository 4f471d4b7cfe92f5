#pragma once

#include <vector>

#include "capture/align/comparison.h"

namespace fabscope::capture {

/// A host, and a file that was taken at its end of the network.
struct Placement {
  Endpoint host;
  std::size_t file;
  bool shown;  ///< false for a guess, and for a MAC address that only stands beside the host's IP address
};

/// Tells where each file was taken. Every comparison must have a fit.
std::vector<Placement> place_hosts(const std::vector<Comparison>& comparisons,
                                   const std::vector<Survey>& surveys);

}  // namespace fabscope::capture
