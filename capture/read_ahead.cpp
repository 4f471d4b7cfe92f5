#include "capture/read_ahead.h"

namespace fabscope::capture {

Step ReadAhead::next_held(Frame& frame) {
  interrupted_ &= read_ != given_;
  while (!interrupted_ && read_ - given_ < held_.size()) {
    Held& held = held_[read_++ % held_.size()];
    held.step = source_.next(held.frame);
    interrupted_ = held.step != Step::frame;
    if (interrupted_) break;
    analyzer_.expect(held.frame);
    held.bytes.assign(held.frame.data.captured.begin(), held.frame.data.captured.end());
    held.frame.data.captured = held.bytes;
  }
  const Held& oldest = held_[given_++ % held_.size()];
  frame = oldest.frame;
  return oldest.step;
}

}  // namespace fabscope::capture
