#pragma once

#include <cstdint>

#include "dissectors/core/model/frame.h"
#include "dissectors/core/model/timeline.h"
#include "dissectors/core/track/publisher.h"

namespace fabscope {

/// Reports what is wrong with a capture's stamps. Making up for it is the Timeline's job.
class StampWatch {
 public:
  StampWatch(Publisher& out, const Timeline& timeline) : out_(out), timeline_(timeline) {}

  /// `count` includes this frame.
  void on_frame(const Frame& frame, std::uint64_t count) {
    if (frame.time <= last_ || frame.ahead > 0ns || frame.time - plain_gap_ >= last_) [[unlikely]] {
      inspect(frame, count);
    }
    last_ = frame.time;
  }
  void on_clock_step(ClockStep step);
  void finish(std::uint64_t count);

 private:
  void inspect(const Frame& frame, std::uint64_t count);
  void note_step_back(const Frame& frame, std::uint64_t count);
  void note_stray(PacketRef packet, Duration ahead);

  /// Frames in a row with one stamp, by their counts.
  struct Run {
    std::uint64_t first = 0;
    std::uint64_t last = 0;

    std::uint64_t length() const { return last - first + 1; }
  };
  struct Leap {
    std::uint64_t count = 0;
    PacketRef packet;
    Time from;
  };

  Publisher& out_;
  const Timeline& timeline_;
  const Subject whole_capture_;
  Time last_;
  Duration plain_gap_{};  // zero for the first frames, which show how fine the clock is
  bool fine_clock_ = false;
  Run run_;
  std::uint64_t longest_earlier_run_ = 1;
  Leap leap_;
};

}  // namespace fabscope
