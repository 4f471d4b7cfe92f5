#include "capture/read_ahead.h"

#include <gmock/gmock.h>

#include "fabric.h"

namespace fabscope::test {
namespace {

/// Gives each record from one reused buffer, as libpcap does, with a tick after every hundred.
class Replayed final : public capture::Source {
 public:
  explicit Replayed(const std::vector<Fabric::Record>& records) : records_(records) {}

  capture::Step next(Frame& frame) override {
    if (given_ == records_.size()) return capture::Step::end;
    frame.time = records_[given_].time;
    if (++steps_ % 101 == 0) return capture::Step::tick;
    std::ranges::fill(buffer_, 0);
    buffer_ = records_[given_].bytes;
    frame.data = Payload::whole(buffer_);
    frame.id = {0, ++given_};
    return capture::Step::frame;
  }
  void stop() override {}
  std::size_t steps() const { return steps_; }

 private:
  const std::vector<Fabric::Record>& records_;
  Buffer buffer_;
  std::size_t given_ = 0;
  std::size_t steps_ = 0;
};

TEST(ReadAhead, GivesEveryStepInOrderAndNeverReadsPastATick) {
  Fabric fabric;
  for (int pair = 0; pair < 900; ++pair) fabric.talk(1 + pair / 30, 100 + pair % 30, 2, 0ns);
  std::vector<Fabric::Record> records;
  for (int host = 1; host <= 30; ++host)
    std::ranges::copy(fabric.hosts[host].records, std::back_inserter(records));

  Replayed source(records);
  Sink nobody;
  Analyzer analyzer(nobody, {});
  capture::ReadAhead input(source, analyzer);
  std::size_t steps = 0;
  std::size_t frames = 0;
  std::size_t farthest = 0;
  Frame frame;
  for (auto step = input.next(frame); step != capture::Step::end; step = input.next(frame)) {
    farthest = std::max(farthest, source.steps() - ++steps);
    if (step == capture::Step::tick) {
      ASSERT_EQ(source.steps(), steps);
    } else {
      ASSERT_TRUE(std::ranges::equal(frame.data.captured, records.at(frames++).bytes));
    }
    capture::apply(step, frame, source, analyzer);
    input.consider();
  }
  EXPECT_EQ(farthest, kFramesAhead - 1);
  EXPECT_EQ(analyzer.summary().verdict, "No fault seen in 5400 messages on 1800 flows");
}

}  // namespace
}  // namespace fabscope::test
