#pragma once

#include "dissectors/core/base/lazy.h"
#include "dissectors/rxd/direction_context.h"

namespace fabscope::rxd {

/// Weighs needless resends against all sequenced packets: over each period, so that a long watch notices a
/// storm, and over the whole flow at the end, so that a short capture does.
///
/// `packets` counts the flow's sequenced packets so far. A storm is dated by the last `progress`, so that
/// whatever caused it is listed first.
class Storm {
 public:
  void count_needless(std::uint64_t resends) { needless_.edit().in_period += resends; }
  void on_progress(const DirectionContext& context, std::uint64_t packets, PacketRef progress) {
    if (progress.time >= period_end_) [[unlikely]] {
      close_period(context, packets, progress);
    }
  }
  void finish(const DirectionContext& context, std::uint64_t packets, PacketRef progress);

 private:
  struct Needless {
    std::uint64_t in_period = 0;
    std::uint64_t earlier = 0;
    bool raised = false;
  };

  void close_period(const DirectionContext& context, std::uint64_t packets, PacketRef progress);
  void judge(const DirectionContext& context, std::uint64_t needless, std::uint64_t packets,
             PacketRef progress);

  Time period_end_;
  std::uint64_t earlier_packets_ = 0;
  Lazy<Needless> needless_;
};

}  // namespace fabscope::rxd
