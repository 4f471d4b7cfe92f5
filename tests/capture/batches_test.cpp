#include <algorithm>
#include <array>
#include <random>

#include <gmock/gmock.h>
#include <unistd.h>

#include "capture/files.h"
#include "capture/pcap_file.h"
#include "capture/wiretap_file.h"
#include "reading.h"
#include "tests/support/frames.h"
#include "tests/support/scenario.h"

namespace fabscope::test {
namespace {

using testing::ElementsAre;
using testing::SizeIs;

constexpr std::size_t kFileHeader = 24;

/// A UDP packet at each of these microseconds, whose source port is that number.
Buffer pcap_at(const std::vector<std::uint32_t>& microseconds) {
  Buffer bytes;
  ByteWriter out(bytes, ByteOrder::little);
  out.u32(0xa1b2c3d4).u16(2).u16(4).zeros(8).u32(capture::kWholePacket).u32(1);
  for (const std::uint32_t stamp : microseconds) {
    const Buffer frame = udp_frame(endpoint("10.0.0.1", static_cast<std::uint16_t>(stamp)),
                                   endpoint("10.0.0.2", 7), Buffer(stamp % 200, 1));
    const auto size = static_cast<std::uint32_t>(frame.size());
    out.u32(1'700'000'000).u32(stamp).u32(size).u32(size).bytes(frame);
  }
  return bytes;
}

std::vector<std::uint32_t> random_stamps(std::mt19937& random, std::size_t count) {
  std::vector<std::uint32_t> stamps(count);
  for (std::uint32_t& stamp : stamps) stamp = static_cast<std::uint32_t>(random() % 5000);
  std::ranges::sort(stamps);
  return stamps;
}

/// Everything that the analyzer tells, in order.
struct EventLog final : Sink {
  Needs needs() const override { return {.messages = true, .operations = true, .frames = true}; }
  void on_frame(const Frame& frame) override { lines.push_back(frame_text(frame)); }
  void on_message(const Flow& flow, const Message& message) override {
    lines.push_back(fmt::format("message {} on {} in {}", message.type, flow.id, message.packet.id.bits()));
  }
  void on_finding(const FindingEvent& event) override { lines.emplace_back(event.evidence); }
  void on_wait(const Wait& wait) override { lines.push_back(wait.sentence(wait.since.time)); }
  void on_operation(const Operation& operation) override {
    lines.push_back(fmt::format("operation from {}", operation.start.id.bits()));
  }

  std::vector<std::string> lines;
};

std::vector<std::string> events_of(const std::vector<std::string>& paths, bool batched) {
  EventLog log;
  Analyzer analyzer(log, {.files = paths});
  const auto source = capture::open_files(paths).value();
  std::size_t largest = 0;
  for (auto batch = source->next(); batch.step != capture::Step::end; batch = source->next()) {
    largest = std::max(largest, batch.frames.size());
    if (batched) {
      analyzer.feed(batch.frames);
    } else {
      for (const Frame& frame : batch.frames) analyzer.feed(frame);
    }
  }
  EXPECT_EQ(largest, capture::kBatchFrames);
  analyzer.finish();
  log.lines.push_back(analyzer.summary().verdict);
  return std::move(log.lines);
}

TEST(Batches, GiveWhatSingleFramesGive) {
  for (const char* protocol : {"rxd", "mxlnd", "mesh", "oob"}) {
    SCOPED_TRACE(protocol);
    const auto paths = capture::list_files({sample_path(protocol)}).value().paths;
    const auto single = events_of(paths, false);
    EXPECT_THAT(single, testing::Contains(testing::StartsWith("message")));
    EXPECT_TRUE(events_of(paths, true) == single);
  }
}

TEST(Batches, OfAPcapAreLibwiretapsRecordsWhateverTheBuffer) {
  const std::string path = sample_path("rxd/loss-msg-1.8.pcap");
  const auto expected = transcript(*capture::open_wiretap_file(path, 1).value());
  EXPECT_THAT(expected, SizeIs(182));
  for (const std::size_t bytes : {1U, 100U, 4096U}) {
    EXPECT_EQ(transcript(*capture::open_pcap_file(path, 1, {bytes, bytes != 100})), expected);
    EXPECT_EQ(transcript(*capture::open_wiretap_file(path, 1, {bytes}).value()), expected);
  }
}

TEST(Batches, OfMergedFilesAreInOrderOfTimeAndThenOfFile) {
  std::mt19937 random(1);
  for (const char* filter : {"", "udp[0:2] % 3 == 0"}) {
    std::vector<std::unique_ptr<MemoryFile>> files;
    std::vector<std::string> paths;
    std::vector<std::tuple<Time, PacketId, std::string>> all;
    for (const std::size_t count : {3000U, 0U, 1U, 700U, 64U}) {
      paths.push_back(
          files.emplace_back(std::make_unique<MemoryFile>(pcap_at(random_stamps(random, count))))->path());
      capture::for_each_frame(*capture::open_pcap_file(paths.back(), paths.size() - 1),
                              [&](const Frame& frame) {
                                if (*filter == '\0' || frame.time.time_since_epoch() % 1s / 1us % 3 == 0)
                                  all.emplace_back(frame.time, frame.id, frame_text(frame));
                              });
    }
    std::ranges::sort(all);
    std::vector<std::string> expected(all.size());
    std::ranges::transform(all, expected.begin(), [](const auto& one) { return std::get<std::string>(one); });
    EXPECT_GT(expected.size(), 1000);
    EXPECT_TRUE(transcript(*capture::open_files(paths, {filter}).value()) == expected);
  }
}

TEST(Batches, OfAQuietPipeAreNotHeldBack) {
  const MemoryFile later(pcap_at({100, 200}));
  for (const bool merged : {false, true}) {
    std::array<int, 2> ends{};
    ASSERT_EQ(pipe(ends.data()), 0);
    const Buffer bytes = pcap_at({1, 2, 3, 4});
    ASSERT_EQ(write(ends[1], bytes.data(), bytes.size()), std::ssize(bytes));
    std::vector paths{"/proc/self/fd/" + std::to_string(ends[0])};
    if (merged) paths.push_back(later.path());

    const auto source = capture::open_files(paths, {"udp"}).value();
    std::size_t given = 0;
    while (given < 4) given += source->next().frames.size();  // would never return if it waited for more
    close(ends[1]);
    EXPECT_THAT(transcript(*source), SizeIs(merged ? 2 : 0));
    close(ends[0]);
  }
}

TEST(Batches, FollowAFileThatGrowsOrShrinksMeanwhile) {
  const Buffer bytes = pcap_at({1, 2});
  const MemoryFile growing(Bytes(bytes).first(bytes.size() - 10));
  const auto grown = capture::open_pcap_file(growing.path(), 0);
  EXPECT_THAT(grown->next().frames, SizeIs(1));
  growing.append(Bytes(bytes).last(10));
  growing.append(Bytes(pcap_at({199})).subspan(kFileHeader));
  EXPECT_THAT(transcript(*grown), ElementsAre(testing::StartsWith("0:2 "), testing::StartsWith("0:3 ")));
  EXPECT_EQ(grown->progress(), 1);

  const MemoryFile shrinking(pcap_at(std::vector<std::uint32_t>(1000, 42)));
  const auto shrunk = capture::open_pcap_file(shrinking.path(), 0, {1050});
  const auto frames = shrunk->next().frames;
  ASSERT_THAT(frames, SizeIs(10));
  shrinking.truncate(0);
  EXPECT_EQ(frames.back().data.captured.back(), 1);
  EXPECT_THAT(transcript(*shrunk), ElementsAre("cut in 11"));
}

}  // namespace
}  // namespace fabscope::test
