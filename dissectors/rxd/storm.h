#pragma once

#include "dissectors/rxd/site.h"

namespace fabscope::rxd {

/// Weighs needless resends against all sequenced packets: over each period, so that a long watch notices a
/// storm, and over the whole flow at the end, so that a short capture does.
class Storm {
 public:
  void count_packet() { ++period_.packets; }
  void count_needless(std::uint64_t resends) { period_.needless += resends; }
  void on_progress(const Site& site, PacketRef ref) {
    if (ref.time >= period_end_) [[unlikely]] {
      close_period(site, ref);
    }
  }
  void finish(const Site& site);

 private:
  struct Tally {
    std::uint64_t packets = 0;
    std::uint64_t needless = 0;
  };

  void close_period(const Site& site, PacketRef ref);
  void judge(const Site& site, const Tally& tally) const;

  Tally period_;
  Time period_end_;
  Tally earlier_;
  PacketRef period_start_;
};

}  // namespace fabscope::rxd
