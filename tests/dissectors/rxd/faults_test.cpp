// Each finding, beside the near misses that must stay quiet.
#include <gmock/gmock.h>

#include "script.h"

namespace fabscope::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* kOpening = "RTS <CTS M0 <a1 ";

std::vector<std::string> alarms_of(const std::string& words) {
  return Script().play(kOpening + words).finish().alarms();
}
std::vector<std::string> alarms_of(const std::string& words, const std::string& retried, int rounds) {
  return Script().play(kOpening + words).retry(retried, rounds).finish().alarms();
}
bool notes_gap(const std::string& words) {
  return Script().play(kOpening + words).finish().finding("capture.gap").has_value();
}

TEST(RxdLoss, ShowsBeforeAndBehindTheDrop) {
  EXPECT_THAT(alarms_of("M1-4 <a1x3 +1 M1-4 <a2-5"), ElementsAre("rxd.loss"));
  EXPECT_THAT(alarms_of("M2-3 <a1x2 +1 M1-3 <a2-4"), ElementsAre("rxd.loss"));
  EXPECT_THAT(alarms_of("M1/5 <a2 D2 D4 d5 <a3x2 +1 D3-4 d5 <a6"), ElementsAre("rxd.loss"));
}

TEST(RxdLoss, WithOnePacketInFlightShowsByCopiesThatDrawNoAck) {
  EXPECT_THAT(alarms_of("M1 +1 M1 <a2 M2 <a3 M3 +1 M3 <a4 M4 <a5"), ElementsAre("rxd.loss"));
  EXPECT_THAT(alarms_of("M1 +1 M1 <a2 M2 <a2 <a3 M3 +1 M3 <a4x2 M4 <a5"), IsEmpty());
  EXPECT_THAT(alarms_of("M1 +1 M1 <a2 M2 <a3 M3 <a4"), IsEmpty());
  EXPECT_THAT(alarms_of("<a2 M2 +1 M2 <a3 M3 <a4 M4 +1 M4 <a5 M5 <a6"), IsEmpty());  // the capture drops
}

TEST(RxdLoss, NeedlessResendsAreOnlyANote) {
  Script script;
  script.play(kOpening).play("M1-3 +1 M1-3 <a2-4 M4-6 <a4x3 +1 M4-6 <a5-7 <a7x3").finish();
  EXPECT_THAT(script.alarms(), IsEmpty());
  EXPECT_EQ(script.finding("rxd.retransmission")->count, 6);
}

TEST(RxdLoss, DuplicateAcksOfFetchesAndLateReceivesAreExplained) {
  EXPECT_THAT(alarms_of("F1/1 M2 <a1 +1 F1/1 M2 <r0 <a2-3 <a3x2 a1"), IsEmpty());
  EXPECT_THAT(alarms_of("M1/2 d2 <a2-3 M3-4 <a3 +1 M3-4 <a4-5 <a5x2"), IsEmpty());
}

TEST(RxdLoss, AcksForResendsFromBeforeTheCaptureAreExplained) {
  EXPECT_THAT(Script().play("M50-52 <a50x4 +1 M50-52 <a51-53 <a53x3").finish().alarms(), IsEmpty());
}

TEST(RxdLoss, WhatOnlyTheCaptureMissedIsAGap) {
  EXPECT_THAT(alarms_of("M1 M3 <a2-4"), IsEmpty());
  EXPECT_TRUE(notes_gap("M1 M3 <a2-4"));
  EXPECT_FALSE(notes_gap("M1 M3 M2 <a2-4"));
  EXPECT_FALSE(notes_gap("<a2 M1 M2 <a3"));
}

TEST(RxdLoss, WithRetriesOffTheHoleStays) {
  Script script;
  script.play(kOpening).play("M2-3 +50");
  EXPECT_THAT(script.alarms(), IsEmpty());
  EXPECT_THAT(script.play("+60").finding("rxd.loss")->advice, HasSubstr("FI_OFI_RXD_RETRY"));
  EXPECT_THAT(alarms_of("M2-3"), IsEmpty());  // the capture ends too soon to tell
}

TEST(RxdLoss, ShowsInOneDirectionByTheResendsBehindAHole) {
  EXPECT_THAT(Script().play("RTS M0-1 M3-4 +1 M2-4 M5").finish().alarms(), ElementsAre("rxd.loss"));
  EXPECT_THAT(Script().play("RTS M0-1 M3 M2 M4-5 +200").finish().alarms(), IsEmpty());
}

TEST(RxdLoss, APathThatDropsOneWayIsNoStalledReceiver) {
  EXPECT_THAT(alarms_of("M1 <M0 a1", "M1 <M0 a1", 8), ElementsAre("rxd.ack_loss", "rxd.loss"));
}

TEST(RxdAckLoss, NeedsResendsThatOutliveTheirAck) {
  EXPECT_THAT(alarms_of("M1 <a2 M2 <a3", "M2 <a3", 3), ElementsAre("rxd.ack_loss"));
  EXPECT_THAT(alarms_of("M1 <a2 M2 <a3", "M2 <a3", 1), IsEmpty());
  EXPECT_THAT(alarms_of("M1 +1 M1 +2 M1 +4 M1 <a2x4"), IsEmpty());
}

TEST(RxdAckLoss, ALongRoundTripSeenAtTheReceiverIsNone) {
  Script script;
  script.play("RTS <CTS");
  for (int seq = 0; seq < 5; ++seq) {
    const std::string exchange = fmt::format("M{} <a{}", seq, seq + 1);
    script.play(exchange).retry(exchange, 3);
  }
  EXPECT_THAT(script.finish().alarms(), IsEmpty());
}

TEST(RxdStorm, NeedsManyResendsAndALargeShare) {
  EXPECT_THAT(alarms_of("M1-40 +1 M1-40 <a2-41 <a41x40"), ElementsAre("rxd.retransmit_storm"));
  EXPECT_THAT(alarms_of("M1-20 +1 M1-20 <a2-21 <a21x20"), IsEmpty());
  EXPECT_THAT(alarms_of("M1-40 +1 M1-40 <a2-41 <a41x40 M41-140 <a42-141"), IsEmpty());
}

TEST(RxdStorm, IsNoticedDuringALongWatch) {
  Script script;
  script.play(kOpening).play("M1-120 <a2-121 M121-240 <a122-241 +3000 M241 <a242");
  EXPECT_THAT(script.play("M242-281 +1 M242-281 <a243-282 +3000 M282 <a283").alarms(),
              ElementsAre("rxd.retransmit_storm"));
}

TEST(RxdReceiverStalled, OpensInSilenceAndClearsWithTheAck) {
  Script script;
  script.play(kOpening).play("M1").retry("M1", 6);
  EXPECT_THAT(script.alarms(), IsEmpty());
  EXPECT_TRUE(script.play("+50").finding("rxd.receiver_stalled")->active);
  EXPECT_EQ(
      script.summary().verdict,
      "10.0.0.1:41000 has waited 113 ms for 10.0.0.2:20400 to acknowledge seq 1 (packet 5, resent 6 times)");
  EXPECT_FALSE(script.play("<a2").finding("rxd.receiver_stalled")->active);
}

TEST(RxdReceiverStalled, AnAckThatTheCaptureMissedIsNone) {
  EXPECT_THAT(alarms_of("M1 +5000"), IsEmpty());
  EXPECT_THAT(alarms_of("M1 +1 M1 +2 M1 +5000"), IsEmpty());
}

TEST(RxdReceiverStalled, FollowsItsSetting) {
  Script script({"rxd.stall_ms=10"});
  EXPECT_THAT(script.play(kOpening).play("M1").retry("M1", 4).alarms(), ElementsAre("rxd.receiver_stalled"));
}

TEST(RxdDeadPeer, NeedsARefusalOrSeconds) {
  EXPECT_THAT(alarms_of("M1", "M1 ICMP", 7), ElementsAre("rxd.dead_peer"));
  EXPECT_THAT(alarms_of("M1", "M1", 13), Contains("rxd.dead_peer"));
  EXPECT_THAT(alarms_of("M1", "M1", 11), ElementsAre("rxd.receiver_stalled"));
  EXPECT_THAT(alarms_of("M1 <a2 M1 ICMP +6000"), IsEmpty());
}

TEST(RxdDeadPeer, APeerThatAnswersAgainWasOnlyStalled) {
  const auto after_answer = [](const std::string& resend) {
    Script script;
    script.play("RTS <CTS M0 <a1 M1").retry(resend, 13);
    EXPECT_THAT(script.alarms(), Contains("rxd.dead_peer"));
    EXPECT_EQ(script.summary().advice.find("restart") != std::string::npos, resend != "M1");
    return script.play("<a2").finish().alarms();
  };
  EXPECT_THAT(after_answer("M1"), ElementsAre("rxd.receiver_stalled"));
  EXPECT_THAT(after_answer("M1 ICMP"), Contains("rxd.dead_peer"));  // its port was closed
}

TEST(RxdDeadPeer, ShowsThoughTheCaptureMissedTheLastAck) {
  EXPECT_THAT(alarms_of("M1 M2", "M2 ICMP", 10), ElementsAre("rxd.dead_peer"));
  EXPECT_THAT(alarms_of("M1 M2", "M2", 3), IsEmpty());
}

TEST(RxdDeadPeer, ShowsInACaptureBegunDuringTheHang) {
  Script script;
  for (int round = 0; round < 5; ++round) script.play("M22-23 +4000");
  EXPECT_THAT(script.alarms(), Contains("rxd.dead_peer"));
  EXPECT_THAT(script.summary().verdict, HasSubstr("to acknowledge seq 22"));
}

TEST(RxdSenderStalled, NeedsSomethingToBeDue) {
  EXPECT_THAT(Script().play("RTS <CTS +150").alarms(), ElementsAre("rxd.sender_stalled"));
  EXPECT_THAT(Script().play("RTS <CTS +50 M0 <a1 +5000").alarms(), IsEmpty());
  EXPECT_THAT(Script().play("RTS/ping <CTS +5000").alarms(), IsEmpty());
  EXPECT_THAT(alarms_of("M1/4 <a2 D2 +150"), ElementsAre("rxd.sender_stalled"));
  EXPECT_THAT(alarms_of("M1/4 <a2 D2 +50 D3 d4 <a5 +150"), IsEmpty());
}

TEST(RxdHandshake, UnansweredOutlastsAStartUp) {
  EXPECT_THAT(Script().play("RTS").retry("RTS", 10).alarms(), ElementsAre("rxd.rts_unanswered"));
  EXPECT_THAT(Script().play("RTS").retry("RTS ICMP", 7).alarms(), ElementsAre("rxd.rts_unanswered"));
  EXPECT_THAT(Script().play("RTS/ping").retry("RTS/ping ICMP", 10).alarms(), ElementsAre());
  EXPECT_THAT(Script().play("RTS").retry("RTS", 8).play("<CTSx9 M0 <a1").alarms(), IsEmpty());
}

TEST(RxdHandshake, AWrongSourceMattersOnlyWithoutAnAnswer) {
  EXPECT_THAT(Script().play("RTS/any").retry("RTS/any", 10).alarms(), ElementsAre("rxd.bad_rts_source"));
  EXPECT_THAT(Script().play("RTS/any <CTS M0 <a1 +1000").alarms(), IsEmpty());
}

TEST(RxdHandshake, CtsLossIsMoreThanACrossing) {
  EXPECT_THAT(Script().play("RTS <CTS").retry("RTS <CTS", 9).alarms(), ElementsAre("rxd.cts_loss"));
  EXPECT_THAT(Script().play("RTS <CTS").retry("RTS <CTS", 2).play("M0 <a1 +500").alarms(), IsEmpty());
}

TEST(RxdHandshake, VersionsMustAgree) {
  Script mixed;
  mixed.play("RTS").version = 1;
  EXPECT_THAT(mixed.play("<CTS +500").alarms(), ElementsAre("rxd.version_mismatch"));
  EXPECT_THAT(mixed.summary().advice, HasSubstr("Upgrade 10.0.0.2"));
  Script old;
  old.version = 1;
  EXPECT_THAT(old.play(kOpening).alarms(), IsEmpty());
}

TEST(RxdAccessRefused, NamesTheRegion) {
  Script script;
  script.play(kOpening).play("W1 M2 <a1/0x2").retry("W1 M2 <a1/0x2", 8);
  EXPECT_THAT(script.alarms(), ElementsAre("rxd.access_refused"));
  EXPECT_EQ(script.finding("rxd.access_refused")->severity, Severity::error);
  EXPECT_THAT(script.summary().verdict, HasSubstr("address 0x100, length 64, key 0xbad"));
  EXPECT_THAT(alarms_of("W1 <a1/0 +1 W1 <a2"), IsEmpty());
}

TEST(RxdAccessRefused, AVersion1SlotNumberIsNoWindow) {
  const auto alarms_after = [](const std::string& acks) {
    Script script;
    script.version = 1;
    return script.play("RTS <CTS M0-3 " + acks + " W4 +1 W4 <a4/0 +2 W4 +4 W4").alarms();
  };
  EXPECT_THAT(alarms_after("<a1-4"), ElementsAre("rxd.access_refused"));
  EXPECT_THAT(alarms_after("<a1/0 <a2/1 <a3/0 <a4/2"), IsEmpty());
}

TEST(RxdSenderRestart, NeedsAReceiverThatRemembers) {
  EXPECT_THAT(alarms_of("M1-4 <a2-5 +50 RTS <CTS M0 <a5 M1 <a5", "M1 <a5", 9),
              ElementsAre("rxd.sender_restart"));
  EXPECT_THAT(alarms_of("M1-4 <a2-5 <M0-1 a1-2 +50 RTS <CTS M0-1 <a1-2 <M0 a1 +500"), IsEmpty());
  EXPECT_THAT(alarms_of("M1-4 <a2-5 RTS <CTS M5 <a6 +500"), IsEmpty());
}

TEST(RxdMtuBlackHole, ShowsOnBothSidesOfTheNarrowLink) {
  EXPECT_THAT(alarms_of("M1/3 D2 d3 <a1", "M1/3 D2 d3 <a1", 8), Contains("rxd.mtu_black_hole"));
  EXPECT_THAT(alarms_of("d3 <a1", "d3 <a1", 8), ElementsAre("rxd.mtu_black_hole"));
  EXPECT_THAT(alarms_of("M1/2 ICMP/mtu", "M1/2 ICMP/mtu", 8), ElementsAre("rxd.mtu_black_hole"));
}

TEST(RxdMtuBlackHole, IsNoneOnceALongPacketGotThrough) {
  EXPECT_THAT(alarms_of("M1/2 d2 <a2-3 M3/2 d4 <a3", "M3/2 d4 <a3", 8), ElementsAre("rxd.loss"));
  EXPECT_THAT(alarms_of("M1/2 d2", "M1/2 d2", 8), ElementsAre("rxd.receiver_stalled"));
}

TEST(RxdMissingWindowAcks, NeedsTwoWindowsInARow) {
  const auto alarms_with_window_4 = [](const std::string& words) {
    Script script;
    script.window = 4;
    return script.play(kOpening + words).finish().alarms();
  };
  EXPECT_THAT(alarms_with_window_4("M1/20 <a2 D2-5 +1 D2 <a6 D6-9 +1 D6 <a10"),
              ElementsAre("rxd.missing_window_acks"));
  EXPECT_THAT(alarms_with_window_4("M1/20 <a2 D2-5 +1 D2 <a6 D6-9 <a8 D10-11 <a12"), IsEmpty());
}

TEST(RxdSequenceSkip, NeedsTheJumpToFitTheAtomic) {
  EXPECT_THAT(alarms_of("F1/4 <a1 <r0 <a2 a1 M5 <a2", "M5 <a2", 8), ElementsAre("rxd.sequence_skip"));
  EXPECT_THAT(alarms_of("F1/4 <a1 <r0 <a2 a1 M2 <a3 +500"), IsEmpty());
  EXPECT_THAT(alarms_of("F1/4 <a1 <r0 <a2 a1 M5 <a6 +500"), IsEmpty());
}

TEST(RxdBadFetchSegments, NeedsAStaleCountAndSilence) {
  EXPECT_THAT(alarms_of("F1/0", "F1/0 ICMP", 8), ElementsAre("rxd.bad_fetch_segments"));
  EXPECT_THAT(alarms_of("F1/1", "F1/1 ICMP", 8), ElementsAre("rxd.dead_peer"));
  EXPECT_THAT(alarms_of("F1/0 <a1 <r0 <a2 a1 M2-3 <a3-4 M4", "M4 ICMP", 8), ElementsAre("rxd.dead_peer"));
}

}  // namespace
}  // namespace fabscope::test
