#pragma once

#include <optional>
#include <utility>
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
  /// A direction that they share, as each holds it.
  const Survey::Direction* in_first;
  const Survey::Direction* in_second;
  std::optional<ClockFit> fit = {};  ///< empty if no steady clock explains the stamps
  /// Only resends that all look alike are shared, so the offset may be out by the time between two.
  bool by_repeats = false;
  bool in_more_files = false;  ///< whether a third file holds some of the same packets
  /// Of the samples from the time that both files cover, or from all the time if there is no fit.
  std::pair<std::size_t, std::size_t> copies_in_overlap = {};
  std::size_t shared = 0;

  std::size_t other_than(std::size_t file) const { return first + second - file; }
  /// Of the file with fewer copies.
  double shared_part() const;
};

/// One for each pair of files and pair of hosts that share enough packets. They point into the surveys.
std::vector<Comparison> compare(const std::vector<Survey>& surveys);

}  // namespace fabscope::capture
