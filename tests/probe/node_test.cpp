#include "probe/mxlnd/node.h"

#include <deque>
#include <random>

#include <gmock/gmock.h>

#include "dissectors/mxoe/decode.h"
#include "dissectors/mxoe/encode.h"
#include "probe/base/error.h"
#include "probe/base/pattern.h"

namespace fabscope::probe {
namespace {

using testing::HasSubstr;

/// Two nodes on a wire that loses frames, under a simulated clock.
class NodePair final : private Node::Service {
 public:
  struct Setup {
    std::uint16_t client_version = 3;
    std::uint16_t server_version = 3;
    std::uint32_t depth = 8;
    std::uint32_t lose_one_in = UINT32_MAX;
    std::uint32_t seed = 1;
  };

  explicit NodePair(const Setup& setup) : setup_(setup), random_(setup.seed) {
    for (const std::uint32_t side : {0U, 1U}) {
      const NodeConfig config{
          .mx = {.session = 7 + side, .key = mxlnd::kMagic, .build = MxBuild::for_mtu(1500)},
          .nid = lnet::Nid::mx(1 + side),
          .peer_nid = lnet::Nid::mx(2 - side),
          .incarnation = 100 + side,
          .version = side == 0 ? setup.client_version : setup.server_version,
          .queue_depth = setup.depth};
      nodes_[side].emplace(
          config,
          [this, side](const mxoe::Packet& packet) {
            if (random_() % setup_.lose_one_in != 0)
              mxoe::encode(packet, wire_.emplace_back(1 - side, Buffer()).second);
          },
          static_cast<Node::Service&>(*this));
    }
  }

  Node& client() { return *nodes_[0]; }
  Node& server() { return *nodes_[1]; }

  void ask(lnet::Type type, std::uint32_t size) {
    const std::uint64_t number = asked++;
    sizes_.push_back(size);
    const bool get = type == lnet::Type::get;
    client().send({.type = type, .handle = {0, number}, .match_bits = number, .length = get ? size : 0},
                  pattern_.payload(number, get ? 0 : size));
  }

  /// Until nothing is left to do, or for ten minutes.
  void settle() {
    for (const Instant end = time_ + 10min; time_ < end;) {
      for (; !wire_.empty(); wire_.pop_front()) {
        nodes_[wire_.front().first]->mx().receive(mxoe::decode(Payload::whole(wire_.front().second)));
      }
      const Instant next = std::min(client().mx().tick(time_), server().mx().tick(time_));
      if (!wire_.empty()) continue;
      if (next == Instant::max()) return;
      time_ = next;
    }
  }

  std::uint64_t asked = 0;
  std::uint64_t intact = 0;

 private:
  std::size_t on_put(const lnet::Header& put, Bytes payload) override {
    return pattern_.matches(put.match_bits, payload) ? payload.size() : 0;
  }
  Bytes on_get(const lnet::Header& get) override { return pattern_.payload(get.match_bits, get.length); }
  void on_answer(const lnet::Header& answer, Bytes payload) override {
    const std::uint64_t number = answer.handle.second;
    const std::size_t length = answer.type == lnet::Type::ack ? answer.length : payload.size();
    if (length == sizes_[number] && pattern_.matches(number, payload)) ++intact;
  }

  Setup setup_;
  std::mt19937 random_;
  Pattern pattern_{1, 300'000};
  std::vector<std::size_t> sizes_;
  std::array<std::optional<Node>, 2> nodes_;
  std::deque<std::pair<std::size_t, Buffer>> wire_;
  Instant time_;
};

TEST(Node, DeliversEveryKindOfTransferOverALossyWire) {
  for (std::uint32_t seed = 1; seed <= 12; ++seed) {
    const auto version = static_cast<std::uint16_t>(1 + seed % 3);
    NodePair pair({version, version, 8, 10, seed});
    for (const std::uint32_t size : {1U, 3968U, 3969U, 3977U, 32768U, 32769U, 46976U, 46977U, 300'000U}) {
      pair.ask(lnet::Type::put, size);
      pair.ask(lnet::Type::get, size);
    }
    pair.settle();
    EXPECT_EQ(pair.intact, pair.asked) << "seed " << seed;
    EXPECT_GT(pair.client().counters().lost_packets, 0U);
  }
}

TEST(Node, ResendsNothingOnALosslessWireWhileSequenceNumbersWrap) {
  NodePair pair({});
  while (pair.asked < 17'000) {
    for (int burst = 0; burst < 100; ++burst) pair.ask(lnet::Type::put, 8);
    pair.settle();
  }
  EXPECT_EQ(pair.intact, pair.asked);
  EXPECT_EQ(pair.client().counters().lost_packets + pair.server().counters().lost_packets, 0U);
}

TEST(Node, WaitsForWithheldCreditsAndThenGoesOn) {
  NodePair pair({});
  pair.server().withhold_credits(true);
  while (pair.asked < 20) pair.ask(lnet::Type::put, 8);
  pair.settle();
  EXPECT_EQ(pair.intact, 8U);
  EXPECT_THAT(pair.client().stall_reason(), HasSubstr("returns no credits"));
  pair.server().withhold_credits(false);
  pair.settle();
  EXPECT_EQ(pair.intact, 20U);
}

TEST(Node, DeadlocksAtAShallowDepthOnlyBeforeVersion3) {
  for (const std::uint16_t version : {std::uint16_t{2}, std::uint16_t{3}}) {
    NodePair pair({version, version, 4});
    while (pair.asked < 10) pair.ask(lnet::Type::get, 5000);
    pair.settle();
    EXPECT_EQ(pair.intact, version == 3 ? 10U : 3U);
  }
}

TEST(Node, OfVersion3RefusesAnOlderOneWhichItselfStaysSilent) {
  NodePair refused({1, 3});
  refused.ask(lnet::Type::put, 8);
  EXPECT_THAT(attempt([&] { refused.settle(); }).error(), HasSubstr("another version"));

  NodePair ignored({3, 1});
  ignored.ask(lnet::Type::put, 8);
  ignored.settle();
  EXPECT_THAT(ignored.client().stall_reason(), HasSubstr("CONN_REQ goes unanswered"));
}

}  // namespace
}  // namespace fabscope::probe
