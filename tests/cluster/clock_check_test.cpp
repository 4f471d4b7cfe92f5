// Several files read without --align.
#include <gmock/gmock.h>

#include "fabric.h"

namespace fabscope::test {
namespace {

using testing::IsEmpty;

/// Deals a host's records out to hosts 101, 102 and so on, `each` to a file.
std::vector<int> rotate(Fabric& fabric, int host, std::size_t each) {
  std::vector<int> files;
  const auto records = fabric.hosts[host].records;
  for (std::size_t index = 0; index < records.size(); ++index) {
    if (index % each == 0) files.push_back(101 + static_cast<int>(files.size()));
    fabric.hosts[files.back()].records.push_back(records[index]);
  }
  return files;
}

TEST(ClockCheck, AlignsHostsWhoseClocksDiffer) {
  for (const bool ipv6 : {false, true}) {
    for (const Duration ahead : {Duration(20ms), Duration(-2300ms), Duration(1h)}) {
      Fabric fabric;
      fabric.ipv6 = ipv6;
      fabric.hosts[2].ahead = ahead;
      fabric.talk(1, 2, 50);
      const Summary summary = fabric.analyze({1, 2});
      ASSERT_TRUE(summary.capture.alignment);
      EXPECT_NEAR(offset_of(summary, 1), to_seconds(ahead), 5e-6);
      EXPECT_EQ(summary.verdict, "No fault seen in 102 messages on 2 flows");
    }
  }
}

TEST(ClockCheck, FindsACaptureThatBeganMuchLater) {
  Fabric fabric;
  fabric.hosts[2].ahead = -30s;
  fabric.talk(1, 2, 3000);
  fabric.hosts[2].records.clear();
  fabric.talk(1, 2, 1000);
  for (const auto& order : {std::vector{1, 2}, std::vector{2, 1}}) {
    const Summary summary = fabric.analyze(order);
    EXPECT_TRUE(summary.capture.alignment);
    EXPECT_THAT(alarms_of(summary), IsEmpty());
  }
}

TEST(ClockCheck, LeavesGoodClocksAlone) {
  for (const Duration delay : {Duration(20us), Duration(5ms)}) {
    Fabric fabric;
    fabric.delay = delay;
    fabric.hosts[2].ahead = 300us;
    fabric.talk(1, 2, 50);
    const Summary summary = fabric.analyze({1, 2});
    EXPECT_FALSE(summary.capture.alignment);
    EXPECT_EQ(summary.verdict, "No fault seen in 102 messages on 2 flows");
  }
}

TEST(ClockCheck, TakesNoResendsInRotatedFilesForAnotherClock) {
  Fabric fabric;
  fabric.ipv6 = true;
  for (int round = 0; round < 8; ++round) {
    for (std::uint64_t seq = 5; seq < 15; ++seq) fabric.send(1, 2, rxd::Type::msg, seq);
    fabric.now += 4s;
  }
  const Summary summary = fabric.analyze(rotate(fabric, 1, 10));
  EXPECT_FALSE(summary.capture.alignment);
  EXPECT_EQ(summary.verdict.substr(0, 60), fabric.analyze({1}).verdict.substr(0, 60));
  EXPECT_THAT(alarms_of(summary), testing::Contains("rxd.dead_peer"));
}

TEST(ClockCheck, TakesNoTrafficThatRepeatsItselfForAnotherClock) {
  Fabric fabric;
  fabric.talk(1, 2, 200);
  auto& records = fabric.hosts[1].records;
  const std::size_t each = records.size();
  const Duration period = fabric.now - Fabric::kStart;
  for (std::size_t index = 0; index < 2 * each; ++index)  // as when the IPv4 ids wrap
    records.push_back({records[index].time + period, records[index].bytes});
  EXPECT_FALSE(fabric.analyze(rotate(fabric, 1, each)).capture.alignment);
}

TEST(ClockCheck, TakesNoIdsThatCoincideForAnotherClock) {
  Fabric fabric;
  fabric.hang(1, 2, std::vector(200, Fabric::Seen::at_sender));
  rotate(fabric, 1, 100);
  auto& later = fabric.hosts[102].records;
  for (Fabric::Record& record : later) record.time += 1h;
  for (std::size_t index = 20; index < 23; ++index)
    later[index] = {fabric.hosts[101].records[index].time + 4000s, fabric.hosts[101].records[index].bytes};
  EXPECT_FALSE(fabric.analyze({101, 102}).capture.alignment);
  EXPECT_EQ(fabric.align({101, 102}).capture.alignment->files[1].group, 1);
}

}  // namespace
}  // namespace fabscope::test
