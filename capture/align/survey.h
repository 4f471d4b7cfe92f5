#pragma once

#include <map>
#include <set>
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
  using Direction = std::pair<Endpoint, Endpoint>;

  Time first = Time::max();
  Time last;
  std::map<Direction, std::vector<Sample>> samples;  ///< of transmissions that occur once in the file
  std::set<Endpoint> local_hosts;                    ///< by the direction in cooked headers
};

/// Samples a file in bounded memory. It keeps the lowest identities, so that every file picks the same
/// packets, and does so for each direction apart, so that a busy one does not crowd out a quiet one.
class Surveyor {
 public:
  /// The files of a run share one budget.
  explicit Surveyor(std::size_t files);

  void add(const Frame& frame);
  Survey finish() &&;

 private:
  struct Stratum {
    std::uint64_t highest = UINT64_MAX;
    std::vector<Survey::Sample> samples;
    bool seen_leaving = false;
    bool seen_arriving = false;
  };

  void thin_out();

  TransmissionReader reader_;
  Survey survey_;
  absl::flat_hash_map<Survey::Direction, Stratum> strata_;
  std::size_t budget_;
  std::size_t kept_ = 0;
};

}  // namespace fabscope::capture
