#pragma once

#include <array>

#include "capture/source.h"
#include "dissectors/core/base/byte_writer.h"

namespace fabscope::capture {

/// Reads a source a few frames ahead and tells the analyzer what is coming. With thousands of flows, a frame
/// otherwise spends most of its time waiting for its flow's state to come from memory.
class ReadAhead {
 public:
  ReadAhead(Source& source, Analyzer& analyzer) : source_(source), analyzer_(analyzer) {}

  /// Begins once it would pay. Not for a pipe, which may go quiet with frames held here.
  void consider() { engaged_ |= analyzer_.crowded(); }
  /// As Source::next().
  Step next(Frame& frame) { return engaged_ ? next_held(frame) : source_.next(frame); }

 private:
  struct Held {
    Step step = Step::end;
    Frame frame;
    Buffer bytes;
  };

  Step next_held(Frame& frame);

  Source& source_;
  Analyzer& analyzer_;
  bool engaged_ = false;
  bool interrupted_ = false;  // by a step that is no frame, which the source's state must still match
  std::array<Held, kFramesAhead> held_;
  std::size_t read_ = 0;
  std::size_t given_ = 0;
};

}  // namespace fabscope::capture
