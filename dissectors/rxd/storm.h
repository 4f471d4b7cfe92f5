#pragma once

#include "dissectors/rxd/direction_context.h"

namespace fabscope::rxd {

/// Weighs needless resends against all sequenced packets: over each period, so that a long watch notices a
/// storm, and over the whole flow at the end, so that a short capture does.
class Storm {
 public:
  void count_packet() { ++period_.packets; }
  void count_needless(std::uint64_t resends) { period_.needless += resends; }
  void on_progress(const DirectionContext& context, PacketRef ref) {
    last_progress_ = ref;
    if (ref.time >= period_end_) [[unlikely]] {
      close_period(context);
    }
  }
  void finish(const DirectionContext& context);

 private:
  struct Tally {
    std::uint64_t packets = 0;
    std::uint64_t needless = 0;
  };

  Tally whole() const { return {earlier_.packets + period_.packets, earlier_.needless + period_.needless}; }
  void close_period(const DirectionContext& context);
  void judge(const DirectionContext& context, const Tally& tally);

  Tally period_;
  Time period_end_;
  PacketRef last_progress_;  // a storm is dated by its end, so that whatever caused it is listed first
  Tally earlier_;
  bool raised_ = false;
};

}  // namespace fabscope::rxd
