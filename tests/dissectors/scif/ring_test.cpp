#include <deque>
#include <random>
#include <set>

#include <gtest/gtest.h>

#include "dissectors/analyzer.h"
#include "dissectors/core/base/byte_writer.h"

namespace fabscope {
namespace {

using Ids = std::set<std::string_view>;

/// A producer and a consumer on one segment. Neither erases anything.
class ModelRing {
 public:
  static constexpr std::uint32_t kSize = 8192;

  explicit ModelRing(bool sequenced = false) : header_(sequenced ? 8 : 4) { store(); }

  bool send(std::uint32_t size, std::uint8_t tag = 0x41) {
    const std::uint32_t needed = padded(size);
    if (same_lap() && kSize - offset(end_) < needed) {
      if (offset(start_) - 64 < needed) return false;
      write(0xff, kSize - offset(end_) - header_);
    }
    if (!same_lap() && offset(start_) - offset(end_) < needed) return false;
    write(tag, size);
    return true;
  }
  void receive() {
    if (written_.empty()) return;
    advance(start_, written_.front().size);
    written_.pop_front();
  }
  std::string pending() const {
    std::string text;
    for (const Written& one : written_) {
      if (one.tag != 0xff)
        text += fmt::format("{}offset {} tag {} size {}", text.empty() ? "" : ", ", one.offset, one.tag,
                            one.size);
    }
    return text;
  }
  template <typename T>
  Buffer with(std::size_t at, T value) const {
    Buffer changed = memory;
    ByteWriter(changed, ByteOrder::little).patch(at, value);
    return changed;
  }

  Buffer memory = Buffer(kSize);
  std::uint32_t seq = 0x1010;

 private:
  struct Written {
    std::uint32_t offset;
    std::uint8_t tag;
    std::uint32_t size;
  };
  static constexpr std::uint32_t kLap = 1U << 31;

  static std::uint32_t offset(std::uint32_t word) { return word & ~kLap; }
  bool same_lap() const { return ((start_ ^ end_) & kLap) == 0; }
  std::uint32_t padded(std::uint32_t size) const { return (header_ + size + 63) / 64 * 64; }
  void store() {
    ByteWriter out(memory, ByteOrder::little);
    out.patch(0, start_);
    out.patch(4, end_);
  }
  void advance(std::uint32_t& word, std::uint32_t size) {
    word += padded(size);
    if (offset(word) == kSize) word = (~word & kLap) | 64;
    store();
  }
  void write(std::uint8_t tag, std::uint32_t size) {
    Buffer bytes;
    ByteWriter out(bytes, ByteOrder::little);
    if (header_ == 8) out.u32(seq);
    out.u8(tag).u8(0x5a).u16(static_cast<std::uint16_t>(size));
    if (tag != 0xff)
      out.u8(tag < 0x60 ? tag : 7).zeros(11).u16(static_cast<std::uint16_t>(seq)).zeros(size - 14);
    std::ranges::copy(bytes, memory.begin() + offset(end_));
    written_.push_back({offset(end_), tag, size});
    ++seq;
    advance(end_, size);
  }

  std::uint32_t header_;
  std::uint32_t start_ = 64;
  std::uint32_t end_ = 64;
  std::deque<Written> written_;
};

struct Outcome {
  Summary summary;
  Ids ids;
  std::string error;

  std::string fact(std::string_view key) const { return figure(summary.protocols.at(0).facts, key).text(); }
};

Outcome read_dumps(const std::vector<Buffer>& dumps, std::string_view setting = "scif.header=auto") {
  Sink sink;
  AnalyzerOptions options;
  EXPECT_TRUE(options.set(setting));
  Analyzer analyzer(sink, options);
  Outcome reading;
  for (std::size_t index = 0; index < dumps.size(); ++index) {
    if (const auto fed = analyzer.feed_dump({Payload::whole(dumps[index]), Time(1s), {index, 1}}); !fed)
      reading.error = fed.error();
  }
  reading.summary = analyzer.summary();
  for (const Finding& finding : reading.summary.findings) reading.ids.insert(finding.kind->id);
  return reading;
}

TEST(ScifRing, AnyHistoryShowsExactlyWhatIsPendingAndNoFault) {
  std::mt19937 random(1);
  for (const bool sequenced : {false, true}) {
    ModelRing ring(sequenced);
    for (int step = 0; step < 4000; ++step) {
      if (random() % 100 < (step / 200 % 2 == 0 ? 70U : 35U)) {
        ring.send(static_cast<std::uint32_t>(14 + random() % (random() % 2 == 0 ? 60 : 1000)),
                  random() % 8 == 0 ? 0x60 : 0x41);
      } else {
        ring.receive();
      }
      const auto reading = read_dumps({ring.memory});
      ASSERT_EQ(reading.fact("pending"), ring.pending()) << "step " << step;
      ASSERT_LE(reading.summary.worst(), Severity::note)
          << "step " << step << ": " << reading.summary.verdict;
      if (!ring.pending().empty()) {
        ASSERT_EQ(reading.fact("sequenced"), sequenced ? "yes" : "no");
      }
    }
  }
}

TEST(ScifRing, AnUnusedRingDoesNotTellItsHeader) {
  EXPECT_EQ(read_dumps({ModelRing(true).memory}).fact("sequenced"), "-");
}

TEST(ScifRing, TheUserCanChooseTheHeader) {
  ModelRing ring(true);
  ring.send(100);
  EXPECT_EQ(read_dumps({ring.memory}, "scif.header=sequenced").ids, Ids());
  EXPECT_EQ(read_dumps({ring.memory}, "scif.header=plain").ids, Ids{"scif.corrupt"});
}

TEST(ScifRing, FullAndNearlyFull) {
  ModelRing ring;
  for (int count = 0; count < 6; ++count) ring.send(1020);
  EXPECT_EQ(read_dumps({ring.memory}).ids, Ids());
  ring.send(1020);
  EXPECT_EQ(read_dumps({ring.memory}).ids, Ids{"scif.nearly_full"});
  EXPECT_EQ(read_dumps({ring.memory}, "scif.eager_bytes=956").ids, Ids());
  ring.send(956);
  EXPECT_EQ(read_dumps({ring.memory}).ids, Ids{"scif.ring_full"});
}

TEST(ScifRing, StuckNeedsAnIdleConsumerAndAnActiveProducer) {
  ModelRing ring;
  const Buffer empty = ring.memory;
  ring.send(100);
  const Buffer one = ring.memory;
  ring.send(100);
  const Buffer two = ring.memory;
  ring.receive();
  EXPECT_EQ(read_dumps({one, two}).ids, Ids{"scif.stuck_consumer"});
  EXPECT_EQ(read_dumps({one, one}).ids, Ids());
  EXPECT_EQ(read_dumps({empty, two}).ids, Ids());
  EXPECT_EQ(read_dumps({one, ring.memory}).ids, Ids());
  EXPECT_TRUE(read_dumps({one, two, two}).summary.findings.at(0).active);
  EXPECT_FALSE(read_dumps({one, two, ring.memory}).summary.findings.at(0).active);
  EXPECT_EQ(read_dumps({one, two}).summary.worst(), Severity::error);
  EXPECT_EQ(read_dumps({one, two, ring.memory}).summary.worst(), Severity::warning);
}

TEST(ScifRing, TwoLapsOnIsNotStuck) {
  ModelRing ring;
  ring.send(60);
  const Buffer before = ring.memory;
  for (int count = 0; count < 2 * 127; ++count) {
    ring.receive();
    ring.send(60);
  }
  ring.send(60);
  EXPECT_EQ(read_dumps({before}).fact("start"), read_dumps({ring.memory}).fact("start"));
  EXPECT_EQ(read_dumps({before, ring.memory}).ids, Ids());
}

TEST(ScifRing, AGapAtTheFirstPendingFragmentShowsAgainstTheStaleOneBefore) {
  for (int read = 1; read < 40; ++read) {
    ModelRing ring(true);
    for (int count = 0; count < read; ++count) {
      ring.send(500);
      ring.receive();
      ring.receive();
    }
    ++ring.seq;
    ring.send(500);
    EXPECT_EQ(read_dumps({ring.memory}).ids, Ids{"scif.sequence_gap"}) << read;
  }
}

TEST(ScifRing, AGapThatClearsWasAHeaderInTransit) {
  ModelRing ring(true);
  ring.send(100);
  ring.send(100);
  const Buffer early = ring.with<std::uint32_t>(192, 7);
  EXPECT_EQ(read_dumps({early, early}).summary.worst(), Severity::error);
  EXPECT_EQ(read_dumps({early, ring.memory}).summary.worst(), Severity::note);
}

TEST(ScifRing, DamageIsCorruptionAndKeepsWhatLiesBeforeIt) {
  ModelRing ring;
  ring.send(100);
  ring.send(100);
  const std::vector<std::pair<Buffer, std::string>> cases{
      {ring.with<std::uint32_t>(0, 70), "describe no range"},
      {ring.with<std::uint32_t>(0, 512), "describe no range"},
      {ring.with<std::uint32_t>(4, 8192), "describe no range"},
      {ring.with<std::uint16_t>(194, 300), "passes the producer's end"},
      {ring.with<std::uint16_t>(194, 9000), "passes the end of the segment"},
      {ring.with<std::uint16_t>(194, 5), "shorter than its ob1 header"},
      {ring.with<std::uint8_t>(192, 0xff), "stops short"},
      {ring.with<std::uint8_t>(196, 0x42), "differs from the ob1 type"},
      {ring.with<std::uint8_t>(20, 1), "bytes 8 to 63"},
      {Buffer(ring.memory.begin(), ring.memory.begin() + 5000), "cut short"}};
  for (const auto& [dump, why] : cases) {
    const auto reading = read_dumps({dump});
    EXPECT_EQ(reading.ids, Ids{"scif.corrupt"}) << why;
    EXPECT_NE(reading.summary.verdict.find(why), std::string::npos) << reading.summary.verdict;
  }
  EXPECT_EQ(read_dumps({cases[3].first}).fact("pending"), "offset 64 tag 65 size 100");
  EXPECT_EQ(read_dumps({ring.with<std::uint32_t>(320, 0xffffffff)}).ids, Ids());
}

TEST(ScifRing, ARingOfAnotherSizeIsRefused) {
  Buffer larger = ModelRing().memory;
  larger.resize(16384);
  EXPECT_EQ(read_dumps({ModelRing().memory, larger}).error,
            "a ring of 16384 bytes, so not the one of 8192 bytes before it");
}

}  // namespace
}  // namespace fabscope
