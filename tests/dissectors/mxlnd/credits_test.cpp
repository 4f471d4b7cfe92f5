#include <gmock/gmock.h>

#include "lnd_pair.h"

namespace fabscope::test {
namespace {

using mxlnd::Type;
using testing::EndsWith;
using testing::HasSubstr;

class MxlndCredits : public testing::Test, protected LndPair {};

TEST_F(MxlndCredits, StarvationNamesWhoWaitsOnWhomSinceWhenAndForHowMany) {
  handshake();
  spend(kA, 7);
  wait(1400ms);
  EXPECT_EQ(alarms(), Ids{});
  EXPECT_THAT(
      summary().verdict,
      EndsWith("10.0.0.1@mx has been blocked since packet 14, as 10.0.0.2@mx holds 7 of its 8 credits"));
  wait(600ms);
  EXPECT_EQ(summary().verdict,
            "10.0.0.1@mx has waited 2.00 s for 10.0.0.2@mx to return credits "
            "(packet 14, 10.0.0.2@mx holds 7 of 8; MX has acknowledged everything)");
  EXPECT_EQ(summary().worst(), Severity::warning);
  wait(10s);
  EXPECT_EQ(summary().worst(), Severity::error);
  send(kB, Type::noop, 7);
  EXPECT_EQ(messages.back().line, "NOOP returns 7, unblocks after 12.0 s, credits 7/8");
  EXPECT_FALSE(finding("mxlnd.credit_starvation")->active);
  EXPECT_EQ(figure(kNids[kA], "blocked"), "12.0 s");
}

TEST_F(MxlndCredits, AnIdleSenderWithCreditsOutIsNotStarved) {
  handshake();
  spend(kA, 6);
  wait(60s);
  EXPECT_EQ(alarms(), Ids{});
  EXPECT_EQ(figure(kNids[kA], "blocked"), figure(kNids[kB], "blocked"));
}

TEST_F(MxlndCredits, MessagesThatMxHasNotAcknowledgedStarveNobody) {
  handshake();
  spend(kA, 6);
  send(kA, Type::eager);
  wait(60s);
  EXPECT_EQ(alarms(), Ids{});
  acknowledge(kB);
  wait(2s);
  EXPECT_EQ(alarms(), Ids{"mxlnd.credit_starvation"});
}

TEST_F(MxlndCredits, CreditsHeldByTransfersUnderWayStarveNobody) {
  handshake();
  for (std::uint64_t cookie = 1; cookie <= 7; ++cookie) {
    send(kA, Type::put_req, 0, cookie);
    send(kB, Type::put_ack, 0, cookie);
  }
  wait(2500ms);
  EXPECT_EQ(credits(kA), "1");
  EXPECT_EQ(alarms(), Ids{});
}

TEST_F(MxlndCredits, AByeEndsTheWait) {
  handshake();
  spend(kA, 7);
  send(kA, Type::bye);
  acknowledge(kB);
  wait(60s);
  EXPECT_EQ(alarms(), Ids{});
}

TEST_F(MxlndCredits, TheLastCreditServesASenderThatOwesSome) {
  handshake();
  spend(kA, 7);
  EXPECT_THAT(messages.rbegin()[1].line, EndsWith("credits 1/8, blocked"));
  send(kB, Type::eager);
  send(kA, Type::eager, 1);
  EXPECT_THAT(messages.back().line, EndsWith("returns 1, credits 0/8, blocked"));
  EXPECT_EQ(alarms(), Ids{});
  send(kA, Type::eager);
  EXPECT_THAT(evidence("mxlnd.credit_violation"), HasSubstr("with no credit left"));
}

TEST_F(MxlndCredits, TheLastCreditSpentForNothingIsAViolation) {
  handshake();
  spend(kA, 8);
  EXPECT_THAT(evidence("mxlnd.credit_violation"), HasSubstr("on its last credit"));
}

TEST_F(MxlndCredits, ReturningMoreThanWasSpentIsAViolation) {
  handshake();
  spend(kA, 3);
  send(kB, Type::eager, 3);
  EXPECT_EQ(alarms(), Ids{});
  send(kB, Type::eager, 1);
  EXPECT_THAT(evidence("mxlnd.credit_violation"), HasSubstr("gives 10.0.0.1@mx 9 of 8 credits"));
}

TEST_F(MxlndCredits, AfterAGapTheBalanceIsRelativeAndNoViolation) {
  handshake();
  frames_of(kA, packet(kA, Type::eager));
  spend(kA, 5);
  send(kB, Type::noop, 6);
  spend(kA, 2);
  EXPECT_THAT(messages.rbegin()[1].line, EndsWith("credits -2 (relative)"));
  EXPECT_EQ(credits(kA), "-");
  EXPECT_EQ(alarms(), Ids{});
  spend(kA, 5);
  wait(2s);
  EXPECT_THAT(summary().verdict, HasSubstr("holds at least 7 of 8"));
  handshake();
  EXPECT_EQ(credits(kA), "8");
}

TEST_F(MxlndCredits, AMessageThatTheCaptureOnlyReorderedLeavesTheBalanceExact) {
  handshake();
  const Frames overtaken = frames_of(kA, packet(kA, Type::eager));
  send(kB, Type::eager, 1);
  show(overtaken);
  EXPECT_EQ(credits(kA), "8");
  EXPECT_TRUE(finish().summary().findings.empty());
}

TEST_F(MxlndCredits, WithoutAHandshakeAnEarlierNoopGivesTheThreshold) {
  spend(kA, 6);
  send(kB, Type::noop, 6);
  spend(kA, 6);
  wait(60s);
  EXPECT_EQ(alarms(), Ids{});
  spend(kA, 1);
  wait(2s);
  EXPECT_THAT(summary().verdict, HasSubstr("holds at least 7;"));
  EXPECT_EQ(figure(kNids[kA], "queue_depth"), "-");
  EXPECT_EQ(figure(kNids[kA], "most_held"), "7");
}

TEST(MxlndMidstream, WithNoThresholdOnlyABurstAfterTheReturnShowsStarvation) {
  for (const Duration pause : {1ms, 500ms}) {
    LndPair lnd;
    lnd.spend(kA, 7);
    lnd.wait(5s);
    EXPECT_EQ(lnd.alarms(), Ids{});
    lnd.send(kB, Type::noop, 7);
    lnd.wait(pause);
    lnd.spend(kA, 1);
    EXPECT_EQ(lnd.alarms(), pause == 1ms ? Ids{"mxlnd.credit_starvation"} : Ids{});
  }
}

TEST(MxlndMidstream, TheUserCanNameTheDepth) {
  for (const int depth : {8, 16}) {
    LndPair lnd({"mxlnd.queue_depth=" + std::to_string(depth)});
    lnd.spend(kA, 7);
    lnd.wait(5s);
    EXPECT_EQ(lnd.alarms(), depth == 8 ? Ids{"mxlnd.credit_starvation"} : Ids{});
  }
}

TEST(MxlndDepth, OnlyOldVersionsBlockBelowTheHighWater) {
  struct Case {
    std::uint16_t version;
    std::uint32_t depth;
    int spent;
    bool raised;
  };
  for (const Case& test :
       {Case{2, 6, 5, true}, Case{2, 6, 4, false}, Case{1, 7, 6, false}, Case{3, 4, 3, false}}) {
    LndPair lnd;
    lnd.set_both(test.version, test.depth);
    lnd.handshake();
    lnd.spend(kA, test.spent);
    EXPECT_EQ(lnd.alarms(), test.raised ? Ids{"mxlnd.depth_below_high_water"} : Ids{}) << test.depth;
  }
}

TEST_F(MxlndCredits, SimultaneousHandshakesOpenOneConnection) {
  connect(mxlnd::kMagic);
  send(kA, Type::conn_req);
  send(kB, Type::conn_req);
  send(kB, Type::conn_ack);
  send(kB, Type::eager);
  send(kA, Type::conn_ack);
  send(kA, Type::eager, 1);
  EXPECT_EQ(credits(kB), "8");
  EXPECT_EQ(alarms(), Ids{});
}

TEST_F(MxlndCredits, StarvationThatEndsIsNoLongerAnError) {
  handshake();
  spend(kA, 7);
  wait(12s);
  EXPECT_EQ(summary().worst(), Severity::error);
  send(kB, Type::noop, 7);
  EXPECT_EQ(summary().worst(), Severity::warning);
}

TEST(MxlndGap, AMissedMessageTookACreditUnlessItMayBelongToATransfer) {
  for (const bool transfer : {false, true}) {
    LndPair lnd;
    lnd.handshake();
    lnd.spend(kA, 3);
    if (transfer) lnd.send(kB, Type::put_req);
    lnd.frames_of(kA, lnd.packet(kA, transfer ? Type::put_ack : Type::eager));
    lnd.spend(kA, 3);
    lnd.wait(60s);
    EXPECT_EQ(lnd.alarms(), transfer ? Ids{} : Ids{"mxlnd.credit_starvation"});
  }
}

TEST_F(MxlndCredits, AMissedLastMessageMayHaveBeenABye) {
  handshake();
  spend(kA, 6);
  frames_of(kA, packet(kA, Type::bye));
  acknowledge(kB);
  wait(60s);
  EXPECT_EQ(alarms(), Ids{});
}

}  // namespace
}  // namespace fabscope::test
