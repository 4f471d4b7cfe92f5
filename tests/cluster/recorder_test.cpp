#include "capture/recorder/recorder.h"

#include <fstream>

#include <gmock/gmock.h>
#include <malloc.h>

#include "capture/writer.h"
#include "dissectors/registry.h"
#include "fabric.h"

// Linked in only with ASan, whose heap mallinfo2() does not see.
extern "C" [[gnu::weak]] std::size_t __sanitizer_get_current_allocated_bytes();  // NOLINT

namespace fabscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

/// A recorder on host 1 of a fabric, driven as a live capture drives it.
class Recording : public testing::Test {
 protected:
  /// Feeds what the host has captured since the last call, and then lets time pass.
  void watch(Duration silence = 3s) {
    const auto tick_until = [this](Time end) {
      for (; clock + 100ms <= end; recorder.advance(clock)) analyzer.tick(clock += 100ms);
    };
    for (const Fabric::Record& record : std::exchange(fabric.hosts[1].records, {})) {
      tick_until(record.time);
      const Frame frame{Payload::whole(record.bytes), record.time, {0, ++records}};
      recorder.add(frame);
      analyzer.feed(frame);
      recorder.advance(frame.time);
    }
    tick_until(fabric.now += silence);
  }
  std::vector<std::string> files() const {
    std::vector<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(folder.path)) names.push_back(entry.path());
    std::ranges::sort(names);
    return names;
  }
  void flood() { fabric.talk(1, 9, 20'000, 0ns); }

  ScratchFolder folder;
  Fabric fabric;
  std::vector<std::string> reports;
  capture::Recorder recorder{
      {folder.path, Severity::warning, 1 << 20, 2s, 2}, {}, [this](auto& news) { reports.push_back(news); }};
  Analyzer analyzer{recorder, {}};
  Time clock = Fabric::kStart;
  std::uint64_t records = 0;
};

TEST_F(Recording, HealthyTrafficWritesNothing) {
  flood();
  watch();
  recorder.finish();
  EXPECT_THAT(files(), IsEmpty());
}

TEST_F(Recording, IsNamedForTheCauseRatherThanItsTrigger) {
  recorder.name_by([] { return find_finding("rxd.mtu_black_hole"); });
  fabric.talk(1, 2, 20);
  fabric.stall(1, 2, Fabric::Seen::at_sender);
  watch();
  EXPECT_THAT(files(), ElementsAre(testing::EndsWith("Z_rxd.mtu_black_hole.pcap")));
}

TEST_F(Recording, KeepsTheHandshakeOfAnOldFlowAndInventsNoFault) {
  fabric.talk(1, 2, 2000, 1s);
  fabric.talk(1, 3, 2000);
  flood();
  fabric.stall(1, 2, Fabric::Seen::at_sender);
  watch();
  ASSERT_THAT(files(), ElementsAre(testing::EndsWith("Z_rxd.receiver_stalled.pcap")));
  EXPECT_THAT(reports, ElementsAre("recorded " + files()[0]));
  EXPECT_LT(std::filesystem::file_size(files()[0]), 3 << 19);

  const Summary again = analyze_files(files());
  EXPECT_THAT(alarms_of(again), ElementsAre("rxd.receiver_stalled"));
  EXPECT_THAT(again.verdict, HasSubstr("for 10.0.0.2:4000 to acknowledge seq 2000"));
  EXPECT_THAT(again.protocols.at(0).types, testing::IsSupersetOf({std::pair("RTS", 3), std::pair("CTS", 3)}));
}

TEST_F(Recording, AFindingFromSilenceReplaysThroughTheEndTime) {
  fabric.connect(1, 2);
  watch();
  EXPECT_THAT(alarms_of(analyze_files(files())), ElementsAre("rxd.sender_stalled"));
}

TEST_F(Recording, ASilentFlowSurvivesBeingPushedOutByABusyOne) {
  fabric.delay = 0ns;
  fabric.connect(1, 2);
  flood();
  watch();
  EXPECT_THAT(alarms_of(analyze_files(files())), ElementsAre("rxd.sender_stalled"));
}

TEST_F(Recording, AFaultThatGoesOnIsRecordedOnceAndAgainAfterAPause) {
  for (int count = 0; count < 10; ++count) {
    fabric.talk(1, 2, 100);
    fabric.lose_one(1, 2, Fabric::Seen::at_sender);
    watch(30s);
  }
  EXPECT_EQ(recorder.recordings(), 1);
  watch(60s);
  fabric.talk(1, 2, 100);
  fabric.lose_one(1, 2, Fabric::Seen::at_sender);
  watch();
  EXPECT_EQ(recorder.recordings(), 2);
}

TEST_F(Recording, DeletesOnlyItsOwnOldestFiles) {
  const std::string foreign = folder.path / "fabscope_another-host_20200101T000000.000Z_rxd.loss.pcap";
  std::ofstream(foreign) << "kept";
  std::ofstream(folder.path / capture::expand_host("fabscope_{host}_20200101T000000.000Z_rxd.loss.pcap"))
      << "old";
  for (int peer = 2; peer <= 4; ++peer) {
    fabric.connect(1, peer);
    watch(100s);
  }
  ASSERT_THAT(reports, SizeIs(3));
  const auto path_in = [](const std::string& report) { return report.substr(report.find('/')); };
  EXPECT_THAT(files(), testing::UnorderedElementsAre(foreign, path_in(reports[1]), path_in(reports[2])));
}

TEST_F(Recording, AFailureIsReportedAndTheNextRecordingWorks) {
  std::filesystem::remove(folder.path);
  fabric.connect(1, 2);
  watch(100s);
  EXPECT_THAT(reports, ElementsAre(HasSubstr("this recording is lost, and the watch goes on")));
  ASSERT_TRUE(recorder.prepare());
  fabric.connect(1, 3);
  watch();
  EXPECT_THAT(files(), SizeIs(1));
  EXPECT_EQ(recorder.failures(), 1);
}

TEST_F(Recording, ManyFlowsKeepTheirHandshakes) {
  for (int round = 0; round < 2; ++round) {
    for (int peer = 2; peer < 152; ++peer) fabric.talk(1, peer, 60, 0ns);
  }
  fabric.stall(1, 2, Fabric::Seen::at_sender);
  watch();
  const Summary again = analyze_files(files());
  EXPECT_THAT(alarms_of(again), ElementsAre("rxd.receiver_stalled"));
  EXPECT_THAT(again.protocols.at(0).types, testing::Contains(std::pair("RTS", 150)));
}

std::size_t heap_in_use() {
  if (__sanitizer_get_current_allocated_bytes != nullptr) return __sanitizer_get_current_allocated_bytes();
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

TEST(History, ManyFlowsStayWithinTheMemoryAllowed) {
  constexpr std::size_t kAllowed = 1 << 20;
  constexpr std::size_t kDuplicateFilter = 360 << 10;  // the same for any size
  Fabric fabric;
  for (int round = 0; round < 2; ++round) {
    for (int peer = 2; peer < 152; ++peer) fabric.talk(1, peer, 60, 0ns);
  }
  const std::size_t before = heap_in_use();
  capture::History history(kAllowed);
  std::size_t most = 0;
  std::uint64_t records = 0;
  for (const Fabric::Record& record : fabric.hosts[1].records) {
    Message message;
    message.packet.id = {0, ++records};
    history.add({Payload::whole(record.bytes), record.time, message.packet.id});
    history.note(message);
    if (records % 256 == 0) most = std::max(most, heap_in_use() - before);
  }
  EXPECT_GT(most, kAllowed);
  EXPECT_LT(most, kAllowed * 3 / 2 + 150 * 200 + kDuplicateFilter);
}

}  // namespace
}  // namespace fabscope::test
