#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "capture/clock_watch.h"
#include "capture/files.h"
#include "tests/support/scenario.h"

namespace fabscope::test {
namespace {

using testing::IsEmpty;

/// A sample's frames as the plugin or a live capture has them: one by one, with nothing known of the next.
class Replay {
 public:
  explicit Replay(const std::string& sample) {
    capture::for_each_frame(*capture::open_files({sample_path(sample)}).value(), [this](const Frame& frame) {
      bytes_.emplace_back(frame.data.captured.begin(), frame.data.captured.end());
      frames.push_back({{bytes_.back(), frame.data.length}, frame.time, frame.id, frame.link});
    });
  }

  std::vector<std::string> finish() {
    analyzer.finish();
    std::vector<std::string> alarms;
    for (const Finding& finding : analyzer.summary().findings) {
      if (finding.severity > Severity::note) alarms.emplace_back(finding.kind->id);
    }
    return alarms;
  }

  std::vector<Frame> frames;
  Sink nobody;
  Analyzer analyzer{nobody, {}};

 private:
  std::vector<Buffer> bytes_;
};

TEST(Leap, ThatTheNextFrameTakesBackIsNoWait) {
  for (const Duration ahead : {Duration(1h), Duration(100'000h)}) {
    for (const std::size_t at : {0U, 1U, 20U, 31U}) {
      Replay replay("rxd/clean-2.6.pcap");
      replay.frames.at(at).time += ahead;
      for (const Frame& frame : replay.frames) replay.analyzer.feed(frame);
      EXPECT_THAT(replay.finish(), IsEmpty()) << at;
      const CaptureSummary capture = replay.analyzer.summary().capture;
      EXPECT_LT(capture.last_time - capture.first_time, 1min);
    }
  }
}

TEST(Leap, IsNoSilenceOfMinutesNorOneThatIsVouchedFor) {
  Timeline timeline;
  const Time start = Scenario::kStart;
  timeline.advance(start);
  EXPECT_EQ(timeline.advance(start + 50min), start + 50min);
  EXPECT_EQ(timeline.advance(start + 3h, true), start + 3h);
  timeline.idle_until(start + 6h);
  EXPECT_EQ(timeline.advance(start + 6h + 1s), start + 6h + 1s);
}

TEST(Leap, ThatIsBorneOutCountsAsAClockThatWasSet) {
  Timeline timeline;
  const Time start = Scenario::kStart;
  timeline.advance(start);
  EXPECT_EQ(timeline.advance(start + 5h), start);
  EXPECT_EQ(timeline.advance(start + 5h + 2s), start + 2s);
  EXPECT_EQ(timeline.stamp_of(start + 2s), start + 5h + 2s);
}

TEST(ClockWatch, NoticesAStepButNeitherSilenceNorASlowReading) {
  const Time boot = Scenario::kStart;
  capture::ClockWatch watch;
  EXPECT_FALSE(watch.check({1s, boot + 1s, 1s}));
  EXPECT_FALSE(watch.check({100s, boot + 100s, 100s}));
  EXPECT_FALSE(watch.check({101s, boot + 105s, 105s}));
  const ClockStep forward = watch.check({106s, boot + 136s, 106s}).value_or(ClockStep());
  EXPECT_EQ(forward.by, 30s);
  EXPECT_EQ(forward.noticed, boot + 106s);
  EXPECT_FALSE(watch.check({107s, boot + 137s, 107s}));
  EXPECT_EQ(watch.check({108s, boot + 108s, 108s}).value_or(ClockStep()).by, -30s);
}

/// Sets the clock after frame 30, and tells the analyzer while `buffered` frames of the old clock are to
/// come.
void replay_with_step(Replay& replay, Duration by, std::size_t buffered) {
  constexpr std::size_t kAt = 30;
  for (std::size_t index = 0; index < replay.frames.size(); ++index) {
    if (index == kAt - buffered) replay.analyzer.note_clock_step({by, replay.frames[kAt].time});
    Frame frame = replay.frames[index];
    if (index >= kAt) frame.time += by;
    frame.ahead = 0ns;
    replay.analyzer.tick(frame.time - 200ms);
    replay.analyzer.feed(frame);
  }
}

TEST(ClockStep, LeavesTimeRunningEvenly) {
  for (const Duration by : {Duration(30s), Duration(-30s), Duration(100'000h), Duration(-2h)}) {
    for (const std::size_t buffered : {0U, 10U}) {
      Replay replay("rxd/clean-2.6.pcap");
      replay_with_step(replay, by, buffered);
      EXPECT_THAT(replay.finish(), IsEmpty());
      const Summary summary = replay.analyzer.summary();
      EXPECT_EQ(summary.capture.last_time, replay.frames.back().time);
      EXPECT_EQ(summary.capture.timeline.stamp_of(summary.capture.last_time), replay.frames.back().time + by);
      EXPECT_THAT(summary.findings,
                  testing::Contains(testing::Field(&Finding::evidence, testing::HasSubstr("clock was set"))));
    }
  }
}

TEST(ClockStep, HidesNoHang) {
  for (const Duration by : {Duration(30s), Duration(-30s)}) {
    Replay replay("rxd/peer-dead-2.6.pcap");
    replay_with_step(replay, by, 5);
    EXPECT_THAT(replay.finish(), testing::Contains("rxd.dead_peer"));
    EXPECT_EQ(replay.analyzer.summary().capture.last_time, replay.frames.back().time);
  }
}

}  // namespace
}  // namespace fabscope::test
