// A model sender and receiver, with slow queues between them, against the tracker.
#include <deque>
#include <random>

#include <gtest/gtest.h>

#include "script.h"

namespace fabscope::test {
namespace {

struct Odds {
  double path_drop = 0;
  double capture_drop = 0;
};

class ModelRun {
 public:
  ModelRun(unsigned seed, Odds odds) : random_(seed), odds_(odds) {
    script.play("RTS <CTS");
    while (acked_ < kMessages || !data_.empty() || !acks_.empty()) step();
    script.finish();
  }

  static constexpr std::uint64_t kMessages = 150;
  Script script{{}, {}, {}};
  std::uint64_t resends = 0;
  std::uint64_t drops = 0;

 private:
  bool chance(double share) { return std::bernoulli_distribution(share)(random_); }
  void capture(const std::string& word) {
    if (!chance(odds_.capture_drop)) script.play(word);
  }
  void transmit(std::uint64_t seq) {
    capture(fmt::format("M{}", seq));
    if (chance(odds_.path_drop)) {
      ++drops;
    } else {
      data_.push_back(seq);
    }
  }

  void step() {
    if (next_ < kMessages && next_ - acked_ < 8 && chance(0.5)) transmit(next_++);
    if (!data_.empty() && chance(0.6)) {
      if (data_.front() == expected_) ++expected_;
      data_.pop_front();
      acks_.push_back(expected_);
    }
    if (!acks_.empty() && chance(0.7)) {
      capture(fmt::format("<a{}", acked_ = acks_.front()));
      acks_.pop_front();
    }
    if (!chance(0.02)) return;
    for (std::uint64_t seq = acked_; seq < next_; ++seq, ++resends) transmit(seq);
  }

  std::mt19937 random_;
  Odds odds_;
  std::deque<std::uint64_t> data_;
  std::deque<std::uint64_t> acks_;
  std::uint64_t next_ = 0;
  std::uint64_t acked_ = 0;
  std::uint64_t expected_ = 0;
};

TEST(RxdModel, NoOrderOfNeedlessResendsLooksLikeLoss) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    const ModelRun run(seed, {});
    EXPECT_FALSE(run.script.finding("rxd.loss")) << seed;
    EXPECT_FALSE(run.script.finding("capture.gap")) << seed;
    EXPECT_EQ(run.script.figure(Script::kA, "repeated"), std::to_string(run.resends)) << seed;
  }
}

TEST(RxdModel, ALossyCaptureIsNoLossyPath) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    const ModelRun run(seed, {.capture_drop = 0.05});
    EXPECT_FALSE(run.script.finding("rxd.loss")) << seed << ": " << run.script.summary().verdict;
    EXPECT_TRUE(run.script.finding("capture.gap")) << seed;
  }
}

TEST(RxdModel, ALossyPathIsFoundAndNeverOvercounted) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    const ModelRun run(seed, {.path_drop = 0.05});
    const std::optional<Finding> loss = run.script.finding("rxd.loss");
    ASSERT_TRUE(loss) << seed;
    EXPECT_LE(loss->count, run.drops) << seed;
  }
}

}  // namespace
}  // namespace fabscope::test
