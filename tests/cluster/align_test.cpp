#include "capture/align/align.h"

#include <random>

#include <gmock/gmock.h>

#include "capture/align/in_transit.h"
#include "dissectors/core/model/capture_protocol.h"
#include "dissectors/core/track/publisher.h"
#include "fabric.h"

namespace fabscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using Seen = Fabric::Seen;

Fabric two_hosts() {
  Fabric fabric;
  fabric.hosts[2].ahead = -3600s;
  fabric.talk(1, 2, 50);
  return fabric;
}

TEST(Align, FindsTheOffsetAndTheHostsInEitherOrder) {
  const Fabric fabric = two_hosts();
  const Summary summary = fabric.align({1, 2});
  EXPECT_NEAR(offset_of(summary, 1), -3600, 3e-6);
  EXPECT_THAT(summary.capture.alignment->files[1].hosts, ElementsAre("10.0.0.2"));
  EXPECT_EQ(summary.capture.duplicates, 102);
  EXPECT_EQ(summary.verdict, "No fault seen in 102 messages on 2 flows");

  const Summary reversed = fabric.align({2, 1});
  EXPECT_NEAR(offset_of(reversed, 1), 3600, 3e-6);
  EXPECT_THAT(reversed.capture.alignment->files[1].hosts, ElementsAre("10.0.0.1"));
}

TEST(Align, ChainsRandomClocksToWithinTheStatedError) {
  std::mt19937 random(1);
  for (int round = 0; round < 10; ++round) {
    Fabric fabric;
    std::vector<int> order{1, 2, 3, 4, 5, 6};
    for (const int host : order) fabric.hosts[host].ahead = 1us * (random() % 100'000'000);
    for (int host = 2; host <= 6; ++host) {
      fabric.delay = 1us * (5 + random() % 500);
      fabric.talk(1 + static_cast<int>(random() % static_cast<unsigned>(host - 1)), host, 20);
    }
    std::ranges::shuffle(order, random);
    const Summary summary = fabric.align(order);
    for (std::size_t file = 0; file < order.size(); ++file) {
      const Alignment::File& site = summary.capture.alignment->files[file];
      const double truth = to_seconds(fabric.hosts[order[file]].ahead - fabric.hosts[order[0]].ahead);
      EXPECT_NEAR(offset_of(summary, file), truth, std::min(20e-6, to_seconds(site.error.value()) + 1e-9));
      EXPECT_THAT(site.hosts, ElementsAre("10.0.0." + std::to_string(order[file])));
    }
    EXPECT_THAT(losses(summary), IsEmpty());
  }
}

TEST(Align, FollowsADriftingClockForAnHour) {
  Fabric fabric;
  fabric.hosts[2] = {2s, 80e-6};
  fabric.talk(1, 2, 360, 10s);
  fabric.lose_one(1, 2, Seen::at_sender);
  const Summary summary = fabric.align({1, 2});
  EXPECT_NEAR(offset_of(summary, 1), 2, 10e-6);
  EXPECT_NEAR(summary.capture.alignment->files[1].skew.drift, 80e-6, 0.1e-6);
  EXPECT_THAT(losses(summary), ElementsAre("10.0.0.1>10.0.0.2 1/0/0"));
}

TEST(Align, SamplesALongFileWithoutLosingItsQuietPeer) {
  Fabric fabric;
  fabric.hosts[2].ahead = 1s;
  fabric.hosts[3].ahead = 2s;
  fabric.talk(1, 3, 3);
  fabric.talk(1, 2, 70'000, 0ns);
  const Summary summary = fabric.align({1, 2, 3});
  EXPECT_NEAR(offset_of(summary, 1), 1, 5e-6);
  EXPECT_NEAR(offset_of(summary, 2), 2, 5e-6);
  EXPECT_THAT(losses(summary), IsEmpty());
}

TEST(Align, TellsLossOnTheWayFromLossInsideTheReceiver) {
  for (const bool ipv6 : {false, true}) {
    Fabric fabric;
    fabric.ipv6 = ipv6;
    for (const auto& [to, seen] : {std::pair(2, Seen::at_sender), std::pair(3, Seen::at_both)}) {
      fabric.talk(1, to, 50);
      fabric.lose_one(1, to, seen);
      fabric.talk(1, to, 50);
    }
    const Summary summary = fabric.align({1, 2, 3});
    const std::string net = ipv6 ? "fd00::" : "10.0.0.";
    EXPECT_THAT(losses(summary), ElementsAre(net + "1>" + net + "2 1/0/0", net + "1>" + net + "3 0/1/0"));
    EXPECT_EQ(summary.capture.alignment->paths.at(0).first_lost, PacketId(0, 103));
    EXPECT_THAT(summary.verdict, HasSubstr("1 packet left " + net + "1 and never reached " + net + "2"));
    EXPECT_THAT(summary.verdict, HasSubstr("and was not taken"));
  }
}

TEST(Align, WhatOnlyACaptureMissedIsNotLost) {
  for (const Seen seen : {Seen::at_sender, Seen::at_receiver}) {
    Fabric fabric = two_hosts();
    const std::uint64_t seq = fabric.take_seq(1, 2);
    fabric.send(1, 2, rxd::Type::msg, seq, seen);
    fabric.send(2, 1, rxd::Type::ack, seq + 1);
    fabric.talk(1, 2, 5);
    const Summary summary = fabric.align({1, 2});
    EXPECT_THAT(losses(summary), IsEmpty());
    EXPECT_EQ(summary.capture.alignment->files[seen == Seen::at_sender ? 1 : 0].missed, 1);
  }
}

TEST(Align, NearACapturesDropsOnlyProvenLossIsClaimed) {
  Fabric fabric = two_hosts();
  const std::uint64_t seq = fabric.take_seq(1, 2);
  fabric.send(1, 2, rxd::Type::msg, seq, Seen::at_receiver);
  fabric.send(2, 1, rxd::Type::ack, seq + 1, Seen::at_sender);
  fabric.talk(1, 2, 5);
  fabric.lose_one(1, 2, Seen::at_sender);
  EXPECT_THAT(losses(fabric.align({1, 2})),
              ElementsAre("10.0.0.1>10.0.0.2 1/0/0", "10.0.0.2>10.0.0.1 0/0/1"));
}

TEST(Align, ANeedlessResendThatIsLostCounts) {
  for (const bool ipv6 : {false, true}) {
    Fabric fabric;
    fabric.ipv6 = ipv6;
    fabric.talk(1, 2, 20);
    // The receiver is slow: resends cross its ACK, come before it, or come before a later one.
    for (int order = 0; order < 3; ++order) {
      const std::uint64_t seq = fabric.take_seq(1, 2);
      fabric.send(1, 2, rxd::Type::msg, seq);
      fabric.now += 1ms;
      if (order == 0) fabric.send(2, 1, rxd::Type::ack, seq + 1);
      fabric.send(1, 2, rxd::Type::msg, seq, Seen::at_sender);
      if (order == 1) fabric.send(2, 1, rxd::Type::ack, seq + 1);
      fabric.talk(1, 2, 5);
    }
    fabric.lose_one(1, 2, Seen::at_sender);
    fabric.talk(1, 2, 5);
    EXPECT_THAT(losses(fabric.align({1, 2})), ElementsAre(testing::EndsWith(" 4/0/0")));
  }
}

TEST(Align, CapturesThatStartAndEndApartLoseNothing) {
  Fabric fabric = two_hosts();
  auto& early = fabric.hosts[1].records;
  auto& late = fabric.hosts[2].records;
  early.resize(71);
  late.erase(late.begin(), late.begin() + 31);
  const Summary summary = fabric.align({1, 2});
  EXPECT_THAT(losses(summary), IsEmpty());
  EXPECT_THAT(alarms_of(summary), IsEmpty());
  EXPECT_EQ(summary.capture.alignment->files[0].missed + summary.capture.alignment->files[1].missed, 0);
}

TEST(Align, SilenceAfterBothCapturesEndedIsNoStall) {
  Fabric fabric = two_hosts();
  fabric.talk(2, 3, 5);
  fabric.talk(3, 4, 5);
  fabric.connect(2, 5);
  fabric.talk(3, 4, 50, 100ms);
  EXPECT_THAT(alarms_of(fabric.align({1, 2, 3, 4, 5})), IsEmpty());

  fabric.talk(1, 2, 1);
  EXPECT_THAT(alarms_of(fabric.align({1, 2, 3, 4, 5})), ElementsAre("rxd.sender_stalled"));
}

TEST(Align, SaysWhetherAStallIsTheNetworkOrTheProcess) {
  for (const Seen seen : {Seen::at_both, Seen::at_sender}) {
    Fabric fabric = two_hosts();
    fabric.stall(1, 2, seen);
    fabric.talk(3, 2, 5);
    const Summary summary = fabric.align({1, 2, 3});
    const bool arrives = seen == Seen::at_both;
    EXPECT_THAT(summary.verdict, HasSubstr(arrives ? "its packets reached 10.0.0.2 and were not taken"
                                                   : "10 packets left 10.0.0.1 and never reached 10.0.0.2"));
    EXPECT_THAT(summary.verdict, Not(HasSubstr(arrives ? "never reached" : "not taken")));
  }
}

TEST(Align, BlamesNobodyWhenTheReceiversCaptureEndedFirst) {
  Fabric fabric = two_hosts();
  fabric.stall(1, 2, Seen::at_sender);
  EXPECT_THAT(fabric.align({1, 2}).verdict, AllOf(HasSubstr("has waited"), Not(HasSubstr("reached"))));
}

TEST(Align, TheSameFileTwiceIsNotTwoHosts) {
  Fabric fabric = two_hosts();
  fabric.stall(1, 2, Seen::at_sender);
  const Summary summary = fabric.align({1, 1});
  EXPECT_EQ(offset_of(summary, 1), 0);
  EXPECT_THAT(summary.verdict, Not(HasSubstr("reached")));
}

TEST(Align, SaysWhichFilesCannotBeAlignedAndStillPairsThem) {
  Fabric fabric = two_hosts();
  fabric.talk(3, 4, 20);
  fabric.lose_one(3, 4, Seen::at_sender);
  const Summary summary = fabric.align({1, 2, 3, 4});
  EXPECT_THAT(summary.verdict,
              testing::ContainsRegex("Could not align .*host3.pcap and 1 other file: no chain"));
  EXPECT_THAT(losses(summary), ElementsAre("10.0.0.3>10.0.0.4 1/0/0"));
}

TEST(Align, RefusesAClockThatWasSetMidway) {
  Fabric fabric = two_hosts();
  fabric.hosts[2].ahead += 500ms;
  fabric.talk(1, 2, 50);
  const Summary summary = fabric.align({1, 2});
  EXPECT_THAT(summary.verdict, HasSubstr("its clock was set"));
  EXPECT_THAT(losses(summary), IsEmpty());
}

TEST(Align, TablesOfConversationsGrowWithTheCluster) {
  Sink nobody;
  const Limit& growing = capture::limit.connections;
  EXPECT_EQ(Publisher(nobody, 255).cap_of(growing), growing.cap);
  EXPECT_EQ(Publisher(nobody, 2000).cap_of(growing), 4 * growing.cap);
  EXPECT_EQ(Publisher(nobody, 2000).cap_of(capture::limit.findings), capture::limit.findings.cap);
}

TEST(Align, RefusesPipesAndASingleFile) {
  AnalyzerOptions options{.files = {"-", "other.pcap"}};
  EXPECT_THAT(capture::open_aligned(options).error(), HasSubstr("is a pipe"));
  options.files = {"only.pcap"};
  EXPECT_THAT(capture::open_aligned(options).error(), HasSubstr("at least two"));
}

TEST(InTransit, FollowsBytesThroughSegmentsThatAreCutAndJoined) {
  capture::InTransit wire;
  std::map<std::uint64_t, std::int64_t> credited;
  const auto arrive = [&](std::int64_t begin, std::int64_t end) {
    return wire.arrive({1, begin, end}, 9,
                       [&](std::uint64_t serial, std::int64_t units) { credited[serial] += units; });
  };
  wire.leave({1, 0, 3000}, 1);
  wire.leave({1, 3000, 4000}, 2);
  EXPECT_TRUE(arrive(0, 1000));
  EXPECT_TRUE(arrive(2000, 4000));
  wire.leave({1, 1000, 2000}, 3);
  EXPECT_TRUE(arrive(1000, 2000));
  EXPECT_THAT(credited, ElementsAre(std::pair(1, 2000), std::pair(2, 1000), std::pair(3, 1000)));
  wire.forget({1, 0, 3000}, 1, 1000);
  EXPECT_FALSE(arrive(1000, 2000));
}

}  // namespace
}  // namespace fabscope::test
