// The credit blocks under other rules than MXLND's: as in o2iblnd, a NOOP is free, no credit is reserved, and
// the answer to the connection request sets the depth.
#include "dissectors/core/track/credit_watch.h"

#include <gtest/gtest.h>

#include "dissectors/core/model/protocol.h"
#include "dissectors/mxlnd/fields.h"
#include "dissectors/mxlnd/findings.h"

namespace fabscope {
namespace {

class CreditWatchTest : public testing::Test, private CreditWatch::Owner {
 protected:
  static constexpr std::uint8_t kNoop = 0xd0, kImmediate = 0xd1;
  static constexpr auto kTypes = std::to_array<ValueName>({{kNoop, "NOOP"}, {kImmediate, "IMMEDIATE"}});

  CreditWatchTest() {
    rules_.costs[kImmediate] = true;
    watch.open(rules_.agree(32, 2).value(), 1);
  }
  void post(Side sender, std::uint8_t type, std::uint32_t returned = 0) {
    out.begin_frame({{0, ++records_}, out.now()});
    watch.post(sender, type, returned, {out.packet(), {}, {}});
  }
  void wait(Duration duration) { out.advance(out.now() + duration); }

 private:
  ChannelStatus channel_status(Side /*sender*/) const override { return status; }
  std::size_t transfers_in_progress(Side /*initiator*/) const override { return 0; }

  CreditRules rules_{.costs = {}, .reserves_last = false, .depth = CreditRules::Depth::granted};
  const CreditConfig config_{rules_,
                             kNoop,
                             "RC",
                             mxlnd::finding.credit_starvation,
                             mxlnd::finding.credit_violation,
                             {mxlnd::field.credits, mxlnd::field.depth, mxlnd::field.peer_credits,
                              mxlnd::field.relative_credits, mxlnd::field.blocked, mxlnd::field.blocked_for},
                             1500ms,
                             10s};
  const Protocol protocol_{
      .name = "test", .filter_name = "test", .label = "test", .title = "test", .types = kTypes};
  Sink sink_;
  Readings readings_;
  std::uint64_t records_ = 0;

 protected:
  ChannelStatus status{.captured = true, .acknowledged_since = Time(), .last_bulk_data = {}};
  Publisher out{sink_};
  Publisher::Conversation flows = out.open_conversation(protocol_, {"A", "A"}, {"B", "B"});
  CreditWatch watch{config_, out, {&flows.forward, &flows.backward}, readings_, *this};
};

TEST_F(CreditWatchTest, ASenderStarvesAtZeroUntilAFreeNoopReturnsCredits) {
  post(0, kImmediate);
  wait(60s);
  EXPECT_FALSE(watch.waiting());
  post(0, kImmediate);
  wait(2s);
  ASSERT_EQ(out.open_waits().size(), 1U);
  EXPECT_EQ(out.open_waits().begin()->second.wait.detail, "B holds 2 of 2; RC has acknowledged everything");
  post(1, kNoop, 2);
  EXPECT_FALSE(watch.waiting());
  EXPECT_EQ(watch.ledger().time_blocked(0, out.now()), 2s);
  EXPECT_EQ(watch.ledger().balance(1), 2);
}

TEST_F(CreditWatchTest, UnacknowledgedMessagesExplainTheShortage) {
  status.acknowledged_since.reset();
  post(0, kImmediate);
  post(0, kImmediate);
  wait(60s);
  EXPECT_TRUE(out.findings().empty());
}

TEST_F(CreditWatchTest, ABalanceAboveTheDepthIsAViolation) {
  post(0, kImmediate);
  post(1, kNoop, 1);
  EXPECT_TRUE(out.findings().empty());
  post(1, kNoop, 1);
  ASSERT_EQ(out.findings().size(), 1U);
  EXPECT_EQ(out.findings().front().evidence,
            "B sent a message that returns 1, which gives A 3 of 2 credits (packet 3, NOOP)");
}

}  // namespace
}  // namespace fabscope
