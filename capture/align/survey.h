#pragma once

#include <span>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "capture/transmission.h"

namespace fabscope::capture {

/// What one file offers for comparison with the others. Times are its own stamps.
struct Survey {
  struct Sample {
    std::uint64_t identity;
    Time time;
  };
  /// From one host to another.
  struct Direction {
    Endpoint src;
    Endpoint dst;
    std::vector<Sample> samples = {};  ///< by identity, then by time
    std::uint64_t src_mac = 0;         ///< of its first frame, on Ethernet
    std::uint64_t dst_mac = 0;
    bool leaves = false;      ///< a cooked header says that the capturing host sent it
    bool arrives = false;     ///< or that it was addressed to that host
    bool for_others = false;  ///< a broadcast or multicast, or by a cooked header for another host
    bool numbered = false;    ///< its packets have IPv4 ids
  };

  Time first = Time::max();
  Time last;
  std::vector<Direction> directions;
};

/// Samples a file in bounded memory. It keeps the lowest identities, so that every file picks the same
/// packets, and does so for each direction apart, so that a busy one does not crowd out a quiet one.
class Surveyor {
 public:
  /// The files of a run share one budget.
  explicit Surveyor(std::size_t files);

  void add(std::span<const Frame> frames);
  Survey finish() &&;

 private:
  void sample(const Frame& frame, const Transmission& seen);
  void thin_out();

  TransmissionReader reader_;
  Survey survey_;
  absl::flat_hash_map<std::pair<Endpoint, Endpoint>, std::size_t> places_;  // in the survey's directions
  std::vector<std::uint64_t> highest_kept_;                                 // identities, by that place
  std::size_t budget_;
  std::size_t kept_ = 0;
};

}  // namespace fabscope::capture
