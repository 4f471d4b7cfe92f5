// --align on captures that begin after the job has hung, and so hold only resends.
#include <gmock/gmock.h>

#include "fabric.h"

namespace fabscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using Fate = Alignment::Fate;
using Seen = Fabric::Seen;

const std::vector<Seen> kAllArrive(8, Seen::at_both);
const std::vector<Seen> kNoneArrives(8, Seen::at_sender);

std::vector<Fate> fates(const Summary& summary) {
  EXPECT_THAT(summary.waits, Not(IsEmpty()));
  std::vector<Fate> known;
  for (const Wait& wait : summary.waits) {
    const auto fate = summary.capture.alignment->fates.find(wait.id);
    if (!wait.ended && fate != summary.capture.alignment->fates.end()) known.push_back(fate->second);
  }
  return known;
}

/// Each host has traffic of its own with two servers.
void chat(Fabric& fabric, std::initializer_list<int> hosts) {
  for (const int host : hosts) {
    fabric.chat(host, 201);
    fabric.chat(host, 202);
  }
  fabric.now += 3s;
}

TEST(HungJob, ResendsInBothFilesShowAStuckProcess) {
  for (const bool ipv6 : {false, true}) {
    Fabric fabric;
    fabric.ipv6 = ipv6;
    fabric.hosts[2].ahead = 7250ms;
    fabric.hang(1, 2, kAllArrive);
    for (const auto& order : {std::vector{1, 2}, std::vector{2, 1}}) {
      const Summary summary = fabric.align(order);
      EXPECT_NEAR(offset_of(summary, 1), order[0] == 1 ? 7.25 : -7.25, 50e-6);
      EXPECT_FALSE(summary.capture.alignment->files[1].error);
      EXPECT_THAT(summary.capture.alignment->files[1].hosts, IsEmpty());  // either file may be either host's
      EXPECT_THAT(fates(summary), ElementsAre(Fate::not_taken));
      EXPECT_THAT(losses(summary), IsEmpty());
    }
  }
}

TEST(HungJob, ResendsThatLookAlikeArePairedByTheirGaps) {
  Fabric fabric;
  fabric.ipv6 = true;
  fabric.hosts[2].ahead = 1s;
  fabric.hang(1, 2, std::vector(12, Seen::at_both));
  fabric.hosts[1].records.resize(10);
  fabric.hosts[2].records.erase(fabric.hosts[2].records.begin(), fabric.hosts[2].records.begin() + 2);
  const Summary summary = fabric.align({1, 2});
  EXPECT_NEAR(offset_of(summary, 1), 1, 50e-6);
  EXPECT_THAT(fates(summary), ElementsAre(Fate::not_taken));
}

TEST(HungJob, AnswersThatLookAlikeTellWhichFileIsWhose) {
  Fabric fabric;
  fabric.hosts[2] = {3s, 50e-6};
  for (int round = 0; round < 4; ++round) {
    for (int copy = 0; copy < 2; ++copy) {
      fabric.send(1, 2, rxd::Type::msg, 5);
      fabric.now += 4s;
    }
    fabric.probe_by_arp(1, 2);
    fabric.now += 1s;
  }
  const Summary summary = fabric.align({2, 1});
  EXPECT_THAT(summary.capture.alignment->files[0].hosts, ElementsAre("10.0.0.2"));
  EXPECT_THAT(summary.capture.alignment->files[1].hosts, ElementsAre("10.0.0.1"));
}

TEST(HungJob, OneHostsRotatedFilesShowNothing) {
  Fabric fabric;
  fabric.ipv6 = true;
  fabric.hang(1, 2, std::vector(12, Seen::at_sender));
  auto& records = fabric.hosts[1].records;
  fabric.hosts[3].records.assign(records.begin() + 6, records.end());
  records.resize(6);
  EXPECT_THAT(fates(fabric.align({1, 3})), IsEmpty());
}

TEST(HungJob, EveryLostCopyCountsThoughTheProcessIsTheCause) {
  Fabric fabric;
  std::vector copies = kAllArrive;
  copies[1] = copies[5] = Seen::at_sender;  // the first comes before the flow is recognised
  fabric.hang(1, 2, copies);
  for (const auto& order : {std::vector{1, 2}, std::vector{2, 1}}) {
    const Summary summary = fabric.align(order);
    EXPECT_THAT(losses(summary), ElementsAre("10.0.0.1>10.0.0.2 2/0/0"));
    EXPECT_THAT(fates(summary), ElementsAre(Fate::not_taken));
  }
}

TEST(HungJob, ALostResendOfWhatArrivedBeforeTheCaptureCounts) {
  Fabric fabric;
  for (int count = 0; count < 20; ++count) fabric.take_seq(1, 2);
  for (const std::uint64_t seq : {20U, 21U, 22U, 18U, 23U}) {
    fabric.send(1, 2, rxd::Type::msg, seq, seq == 18 ? Seen::at_sender : Seen::at_both);
    if (seq != 18) fabric.send(2, 1, rxd::Type::ack, seq + 1);
    fabric.now += 1ms;
  }
  const Summary summary = fabric.align({1, 2});
  EXPECT_THAT(losses(summary), ElementsAre("10.0.0.1>10.0.0.2 1/0/0"));
  EXPECT_EQ(summary.capture.alignment->files[1].missed, 0);
}

TEST(HungJob, ALaterPacketThatArrivesDoesNotExcuseTheLink) {
  Fabric fabric;
  for (int round = 0; round < 8; ++round) {
    fabric.send(1, 2, rxd::Type::msg, 5, Seen::at_sender);
    fabric.send(1, 2, rxd::Type::msg, 6);
    fabric.now += 4s;
  }
  EXPECT_THAT(fates(fabric.align({2, 1})), ElementsAre(Fate::lost_on_the_way));
}

TEST(HungJob, LostAnswersCountAgainstTheWayBack) {
  Fabric fabric;
  chat(fabric, {1});
  for (int round = 0; round < 8; ++round) {
    fabric.send(1, 2, rxd::Type::msg, 5);
    fabric.send(2, 1, rxd::Type::ack, 6, Seen::at_sender);
    fabric.now += 4s;
  }
  chat(fabric, {1});
  const Summary summary = fabric.align({1, 2});
  EXPECT_THAT(losses(summary), ElementsAre("10.0.0.2>10.0.0.1 8/0/0"));
}

TEST(HungJob, ALinkThatLosesEverythingIsNamedWithoutASharedPacket) {
  Fabric fabric;
  fabric.own_macs = true;
  fabric.hosts[2].ahead = 500ms;
  chat(fabric, {1, 2});
  fabric.hang(1, 2, kNoneArrives);
  chat(fabric, {1, 2});
  const Summary summary = fabric.align({2, 1});
  EXPECT_THAT(summary.capture.alignment->files[0].hosts, ElementsAre("10.0.0.2"));
  EXPECT_THAT(fates(summary), ElementsAre(Fate::lost_on_the_way));
  EXPECT_THAT(losses(summary), ElementsAre("10.0.0.1>10.0.0.2 8/0/0"));

  for (Fabric::Record& record : fabric.hosts[2].records) record.time -= 1h;
  EXPECT_THAT(fates(fabric.align({2, 1})), IsEmpty());
}

TEST(HungJob, AFileWithOnePeerMayBeThatPeers) {
  Fabric fabric;
  fabric.send(2, 3, rxd::Type::rts, 0, Seen::at_receiver);
  chat(fabric, {1});
  fabric.hang(1, 2, kNoneArrives);
  fabric.send(2, 3, rxd::Type::rts, 0, Seen::at_receiver);
  const Summary summary = fabric.align({1, 3});
  EXPECT_THAT(fates(summary), IsEmpty());
  EXPECT_THAT(losses(summary), IsEmpty());
}

TEST(HungJob, WhatASwitchFloodsHasNotReachedADeadHost) {
  Fabric fabric;
  fabric.own_macs = true;
  chat(fabric, {1, 3});
  fabric.hang(1, 2, kAllArrive);
  std::ranges::copy(fabric.hosts[2].records, std::back_inserter(fabric.hosts[3].records));
  EXPECT_THAT(fates(fabric.align({1, 2})), ElementsAre(Fate::not_taken));
  EXPECT_THAT(fates(fabric.align({1, 2, 2})), IsEmpty());
  // Its own packets tell that the bystander has another MAC address.
  fabric.talk(1, 3, 5);
  EXPECT_THAT(fates(fabric.align({1, 3})), IsEmpty());
}

TEST(HungJob, AnEmptyOrIdleFirstFileSpoilsNothing) {
  Fabric fabric;
  fabric.hosts[2].ahead = 2s;
  fabric.hosts[8] = {};
  chat(fabric, {9});
  fabric.hang(1, 2, kAllArrive);
  for (const int head : {8, 9}) {
    const Summary summary = fabric.align({head, 1, 2});
    EXPECT_EQ(summary.capture.alignment->reference, 1);
    EXPECT_NEAR(offset_of(summary, 2), 2, 50e-6);
    EXPECT_THAT(summary.verdict, AllOf(HasSubstr("were not taken"), Not(HasSubstr("Could not align"))));
  }
}

}  // namespace
}  // namespace fabscope::test
