// Each finding on built frames, beside a near miss that must stay quiet.
#include <gmock/gmock.h>

#include "tests/dissectors/mxoe/mx_pair.h"

namespace fabscope::test {
namespace {

using mxoe::Nack;
using testing::HasSubstr;

/// Connected, with one short message through.
class MxoeFault : public testing::Test, protected MxPair {
 protected:
  MxoeFault() {
    connect();
    show(message(kA));
    acknowledge(kB);
  }
  Ids final_alarms() { return finish().alarms(); }
};

TEST_F(MxoeFault, AResendThatBringsTheAckIsALoss) {
  resend(show(message(kA)), 1);
  acknowledge(kB);
  EXPECT_EQ(final_alarms(), Ids{"mxoe.loss"});
  EXPECT_THAT(evidence("mxoe.loss"), HasSubstr("seq 2"));
}

TEST_F(MxoeFault, AHoleFilledByAResendIsOneLossHoweverManyAreResent) {
  const Frames lost = message(kA);
  const Frames after = show(message(kA));
  resend({lost[0], after[0]}, 1);
  acknowledge(kB);
  EXPECT_EQ(final_alarms(), Ids{"mxoe.loss"});
  EXPECT_EQ(finding("mxoe.loss")->count, 1U);
}

TEST_F(MxoeFault, ALostFragmentIsALoss) {
  const Frames fragments = message(kA, 20'000);
  show({fragments[0], fragments[2]});
  resend(fragments, 1);
  acknowledge(kB);
  EXPECT_EQ(final_alarms(), Ids{"mxoe.loss"});
}

TEST_F(MxoeFault, ReorderingAndMirroredCopiesAreNoLoss) {
  const Frames first = message(kA);
  const Frames second = message(kA, 20'000);
  show({second[2], second[0], second[0], first[0], second[1], first[0]});
  acknowledge(kB);
  EXPECT_EQ(final_alarms(), Ids{});
  EXPECT_FALSE(finding("capture.gap"));
}

TEST_F(MxoeFault, AHoleThatIsAcknowledgedIsTheCapturesFault) {
  message(kA);
  show(message(kA));
  acknowledge(kB);
  EXPECT_EQ(final_alarms(), Ids{});
  EXPECT_THAT(evidence("capture.gap"), HasSubstr("1 MX message"));
}

TEST_F(MxoeFault, AnAckJustAheadOfItsMessageIsNoGap) {
  const Frames overtaken = message(kA);
  acknowledge(kB);
  show(overtaken);
  EXPECT_EQ(final_alarms(), Ids{});
  EXPECT_FALSE(finding("capture.gap"));
}

TEST_F(MxoeFault, AHoleThatNeverFillsIsAWait) {
  message(kA);
  resend(show(message(kA)), 3);
  EXPECT_EQ(final_alarms(), Ids{"mxoe.loss"});
  EXPECT_THAT(summary().verdict, HasSubstr("seq 2 before it never comes"));
}

TEST_F(MxoeFault, AResendAfterItsAckIsALostAck) {
  const Frames sent = show(message(kA));
  acknowledge(kB);
  resend(sent, 1);
  EXPECT_EQ(final_alarms(), Ids{"mxoe.ack_loss"});
}

TEST_F(MxoeFault, AGapInTheLibackNumbersExplainsAResend) {
  const Frames sent = show(message(kA));
  receive(kB);
  liback(kB);
  resend(sent, 1);
  acknowledge(kB);
  EXPECT_EQ(final_alarms(), Ids{"mxoe.ack_loss"});
}

TEST_F(MxoeFault, AGapInTheLibackNumbersAloneIsNothing) {
  show(message(kA));
  liback(kB);
  acknowledge(kB);
  EXPECT_EQ(final_alarms(), Ids{});
}

TEST_F(MxoeFault, AnAckAndAResendMayCross) {
  const Frames sent = show(message(kA));
  wait(499ms);
  acknowledge(kB);
  show(sent);
  EXPECT_EQ(final_alarms(), Ids{});
}

TEST_F(MxoeFault, SilenceThroughResendsIsAStalledReceiverUntilItAcknowledges) {
  const Frames sent = show(message(kA));
  resend(sent, 2);
  EXPECT_EQ(alarms(), Ids{});
  resend(sent, 2);
  EXPECT_EQ(summary().verdict,
            "02:00:00:00:00:01/0 has waited 2.00 s for 02:00:00:00:00:02/0 to acknowledge TINY seq 2 "
            "(packet 7, resent 4 times; no answer of any kind)");
  acknowledge(kB);
  EXPECT_EQ(final_alarms(), Ids{"mxoe.receiver_stalled"});
  EXPECT_FALSE(finding("mxoe.receiver_stalled")->active);
}

TEST_F(MxoeFault, AnAckThatNoResendPromptedEndsAShortStall) {
  resend(show(message(kA)), 1);
  wait(250ms);
  acknowledge(kB);
  EXPECT_EQ(final_alarms(), Ids{"mxoe.receiver_stalled"});
}

TEST_F(MxoeFault, ALargeFrameThatARunningReceiverNeverGetsIsABlackHole) {
  const Frames sent = show(message(kA, 4096));
  resend(sent, 1);
  show(message(kB));
  resend(sent, 2);
  EXPECT_EQ(alarms(), Ids{"mxoe.mtu_black_hole"});
  EXPECT_THAT(summary().verdict, HasSubstr("it needs an MTU of 4130"));
}

TEST_F(MxoeFault, BehindABlackHoleOnlyTheLastFragmentShows) {
  resend(show({message(kA, 8300).back()}), 4);
  finish();
  EXPECT_THAT(summary().verdict, HasSubstr("it needs an MTU of 8226"));
}

TEST_F(MxoeFault, ASizeThatPassedBeforeIsNoBlackHole) {
  show(message(kA, 4096));
  acknowledge(kB);
  resend(show(message(kA, 4096)), 12);
  EXPECT_EQ(final_alarms(), Ids{"mxoe.receiver_stalled"});
}

TEST_F(MxoeFault, AStallAtTheFirstLargeMessageIsNoBlackHole) {
  resend(show(message(kA, 4096)), 5);
  acknowledge(kB);
  EXPECT_EQ(final_alarms(), Ids{"mxoe.receiver_stalled"});
}

TEST_F(MxoeFault, ABlockAskedForAgainAndAgainIsABlackHole) {
  feed(rndv(kA, 7, 40'000));
  Frames round = replies(kA, Buffer(40'000));
  round.insert(round.begin(), pull(kA, 40'000));
  resend(show(round), 1);
  EXPECT_EQ(alarms(), Ids{"mxoe.loss"});
  resend(round, 2);
  EXPECT_TRUE(finding("mxoe.mtu_black_hole").value().active);
  wait(3s);
  EXPECT_FALSE(finding("mxoe.mtu_black_hole").value().active);
}

TEST_F(MxoeFault, BuildsDifferInLayout) {
  hosts[kB].build = mxoe::Build::compatible;
  show(message(kB));
  show(message(kA, 200));
  EXPECT_EQ(alarms(), Ids{});
  show(message(kB, 200));
  EXPECT_EQ(alarms(), Ids{"mxoe.build_mismatch"});
}

TEST_F(MxoeFault, BuildsDifferInFragmentSize) {
  hosts[kB].fragment_size = 1452;
  show(message(kA, 20'000));
  show(message(kB, 1400));
  EXPECT_EQ(alarms(), Ids{});
  show(message(kB, 2000));
  EXPECT_THAT(evidence("mxoe.build_mismatch"), HasSubstr("1452-byte fragments"));
}

TEST_F(MxoeFault, ARunningReceiverThatTakesNoMediumHasAnotherBuild) {
  const Frames sent = show(message(kA, 200));
  resend(sent, 1);
  show(message(kB));
  resend(sent, 2);
  EXPECT_EQ(final_alarms(), Ids{"mxoe.build_mismatch"});
}

TEST_F(MxoeFault, AMessageToAClosedEndpoint) {
  show(message(kA));
  feed(nack(kB, Nack::endpoint_closed, 2));
  EXPECT_EQ(final_alarms(), Ids{"mxoe.peer_not_running"});
}

TEST_F(MxoeFault, APeerMayExitBeforeItAcknowledges) {
  resend(show(message(kA)), 1);
  feed(nack(kB, Nack::endpoint_closed, 2));
  EXPECT_EQ(final_alarms(), Ids{});
}

TEST_F(MxoeFault, ANewSessionIsOnlyANoteUntilTheOldOneIsRefused) {
  const Frames late = message(kA);
  restart(kB);
  connect();
  show(message(kA));
  acknowledge(kB);
  EXPECT_EQ(alarms(), Ids{});
  EXPECT_TRUE(finding("mxoe.peer_restart"));
  show(late);
  EXPECT_THAT(messages.back().line, HasSubstr("to an old session"));
  feed(nack(kB, Nack::bad_session, 2));
  EXPECT_EQ(final_alarms(), Ids{"mxoe.peer_restart"});
  EXPECT_EQ(figure(kNames[kA], "repeated"), "0");
}

TEST_F(MxoeFault, StartsMayDifferWhenMessagesCameBetweenThem) {
  show({request(kB, 1), reply(kA)});
  show(message(kA));
  receive(kB);
  show({request(kA, 1), reply(kB)});
  resend(show(message(kA)), 1);
  acknowledge(kB);
  EXPECT_EQ(final_alarms(), Ids{"mxoe.loss"});
}

TEST_F(MxoeFault, ASenderThatKeepsTheReplacedStartIsStuck) {
  hosts[kA].expects = 12'000;
  ++hosts[kB].session;
  hosts[kB].expects = 1;
  show({request(kA, 1), reply(kB)});
  hosts[kA].expects = 1;
  show({request(kB, 1), reply(kA)});
  hosts[kB].next = 12'000;
  const Frames sent = show(message(kB));
  feed(liback(kA));
  resend(sent, 1);
  EXPECT_EQ(final_alarms(), Ids{"mxoe.sequence_disagreement"});
  EXPECT_FALSE(finding("capture.gap"));
}

TEST_F(MxoeFault, ALateReceive) {
  feed(rndv(kA, 0x77, 40'000));
  acknowledge(kB);
  wait(1400ms);
  EXPECT_EQ(alarms(), Ids{});
  wait(200ms);
  EXPECT_THAT(summary().verdict, HasSubstr("to post a receive for match bits 0x77"));
  EXPECT_EQ(summary().open_operations.size(), 1U);
  feed(pull(kA, 40'000));
  EXPECT_FALSE(finding("mxoe.late_receive").value().active);
}

TEST_F(MxoeFault, AnUnacknowledgedRndvIsNoLateReceive) {
  resend(show({rndv(kA, 7, 40'000)}), 6);
  EXPECT_EQ(final_alarms(), Ids{"mxoe.receiver_stalled"});
}

TEST_F(MxoeFault, Truncation) {
  for (const std::uint32_t taken : {40'000U, 30'000U}) {
    EXPECT_EQ(alarms(), Ids{});
    show({rndv(kA, 7, 40'000), pull(kA, taken)});
    show(replies(kA, Buffer(taken)));
    feed(notify(kA, taken));
  }
  EXPECT_EQ(finding("mxoe.truncation").value().count, 1U);
  show({rndv(kA, 7, 40'000), notify(kA, 0)});
  EXPECT_EQ(finding("mxoe.truncation").value().count, 2U);
}

TEST_F(MxoeFault, ACutFrameIsNotMalformedButAShortOneIs) {
  Buffer bytes = message(kA, 100).front();
  for (std::size_t kept = 0; kept < bytes.size(); ++kept) feed(bytes, {.snap_length = kept});
  EXPECT_EQ(alarms(), Ids{});
  bytes.pop_back();
  feed(bytes);
  EXPECT_THAT(evidence("mxoe.malformed"), HasSubstr("its length field exceeds the frame"));
  bytes[16] = 99;
  feed(bytes);
  EXPECT_EQ(types("mxoe")["UNKNOWN"], 1U);
}

TEST(MxoeConnect, Unanswered) {
  MxPair mx;
  mx.resend(mx.show({mx.request(kA, 1)}), 2);
  EXPECT_EQ(mx.alarms(), Ids{});
  mx.resend({mx.request(kA, 1)}, 1);
  EXPECT_THAT(mx.summary().verdict, HasSubstr("to answer its CONNECT (packet 1, resent 3 times"));
  mx.feed(mx.reply(kB));
  EXPECT_FALSE(mx.finding("mxoe.connect_unanswered").value().active);
}

TEST(MxoeConnect, WrongKey) {
  MxPair mx;
  mx.show({mx.request(kA, 0x55), mx.reply(kB, mxoe::kWrongKey)});
  EXPECT_EQ(mx.finish().alarms(), Ids{"mxoe.wrong_key"});
  EXPECT_THAT(mx.evidence("mxoe.wrong_key"), HasSubstr("0x55"));
}

TEST(MxoeConnect, AClosedEndpointIsAFaultUnlessItOpensSoon) {
  for (const bool opens : {true, false}) {
    MxPair mx;
    mx.resend({mx.request(kA, 1), mx.nack(kB, Nack::endpoint_closed, 0)}, 6);
    if (opens) mx.connect();
    mx.wait(60s);
    EXPECT_EQ(mx.alarms(), opens ? Ids{} : Ids{"mxoe.peer_not_running"});
  }
}

TEST(MxoeConnect, APingIsNoFaultWhateverItsAnswer) {
  MxPair mx;
  mx.hosts[kA].session = mxoe::kPingSession;
  const Buffer ping = mx.request(kA, 1);
  mx.resend({ping}, 6);
  mx.resend({ping, mx.nack(kB, Nack::endpoint_closed, 0)}, 6);
  mx.wait(60s);
  mx.show({ping, mx.reply(kB, mxoe::kWrongKey)});
  EXPECT_EQ(mx.finish().alarms(), Ids{});
  EXPECT_EQ(mx.types("mxoe").at("CONNECT"), 14);
}

TEST(MxoeConnect, APeerThatAnswersLateIsOnlyAWarning) {
  for (const Duration pause : {0s, 60s}) {
    MxPair mx;
    mx.resend({mx.request(kA, 1)}, 5);
    mx.wait(pause);
    EXPECT_EQ(mx.summary().worst(), Severity::error);
    mx.connect();
    EXPECT_EQ(mx.summary().worst(), Severity::warning);
  }
}

TEST_F(MxoeFault, ALongFrameThatIsAcknowledgedInTheEndWasNoBlackHole) {
  resend(show(message(kA, 4096)), 12);
  EXPECT_EQ(alarms(), Ids{"mxoe.mtu_black_hole"});
  EXPECT_THAT(summary().advice, HasSubstr("may instead be stopped, computing or cut off"));
  acknowledge(kB);
  EXPECT_EQ(final_alarms(), Ids{"mxoe.receiver_stalled"});
}

TEST_F(MxoeFault, AnEarlierStallStandsBesideALaterBlackHole) {
  resend(show(message(kA)), 4);
  acknowledge(kB);
  EXPECT_THAT(summary().advice, HasSubstr("it was not dead"));
  resend(show(message(kA, 4096)), 12);
  EXPECT_EQ(alarms(), (Ids{"mxoe.mtu_black_hole", "mxoe.receiver_stalled"}));
}

TEST_F(MxoeFault, ABlockThatArrivesInTheEndWasNoBlackHole) {
  feed(rndv(kA, 7, 40'000));
  resend({pull(kA, 40'000)}, 4);
  EXPECT_TRUE(finding("mxoe.mtu_black_hole").value().active);
  show(replies(kA, Buffer(40'000)));
  feed(notify(kA, 40'000));
  EXPECT_EQ(final_alarms(), Ids{"mxoe.loss"});
}

TEST_F(MxoeFault, APullRepeatedWithNoReplyIsALoss) {
  feed(rndv(kA, 7, 40'000));
  resend({pull(kA, 40'000)}, 2);
  EXPECT_EQ(final_alarms(), Ids{"mxoe.loss"});
}

TEST_F(MxoeFault, ANewSessionThatBeginsAtTheOldNumberDisagreesUnlessOneLossExplainsIt) {
  for (const int sent : {1, 9}) {
    restart(kB);
    connect();
    for (int count = 0; count < sent; ++count) show(message(kB));
    acknowledge(kA);
    const std::uint16_t old_next = hosts[kB].next;
    restart(kB);
    connect();
    hosts[kB].next = old_next;
    resend(show(message(kB)), 1);
    EXPECT_EQ(finding("mxoe.sequence_disagreement").has_value(), sent == 9);
  }
}

}  // namespace
}  // namespace fabscope::test
