#include "dissectors/core/track/flow_table.h"

#include <map>
#include <random>

#include <gmock/gmock.h>

namespace fabscope::test {
namespace {

class FlowTableTest : public testing::Test {
 protected:
  struct State {
    EvictionRank rank;
    int packets = 0;

    EvictionRank eviction_rank() const { return rank; }
  };

  State& add(int key, EvictionRank::Tier tier = EvictionRank::Tier::live) {
    return table.insert(
        key, [this](const State&) { ++evicted; }, State{{tier, out.now()}});
  }
  void pass(Duration time) { out.advance(out.now() + time); }

  static constexpr Limit kLimit{"entries", 64, "some are evicted"};
  Sink sink;
  Publisher out{sink};
  FlowTable<int, State> table{out, kLimit};
  std::size_t evicted = 0;
};

TEST_F(FlowTableTest, HoldsItsCapAndEvictsASilentWaiterLast) {
  add(0, EvictionRank::Tier::waiting);
  for (int key = 1; key < 1000; ++key) {
    pass(1s);
    add(key);
    ASSERT_LE(table.size(), kLimit.cap);
    ASSERT_EQ(out.findings().size(), key < 64 ? 0 : 1);
  }
  EXPECT_EQ(table.size() + evicted, 1000);
  EXPECT_NE(table.find(0), nullptr);
  EXPECT_EQ(table.find(1), nullptr);
  EXPECT_NE(table.find(999), nullptr);
}

TEST_F(FlowTableTest, FollowsHalfOfItsFlowsThroughoutWhenMoreThanTheCapTakeTurns) {
  constexpr int kRounds = 10;
  for (int round = 0; round < kRounds; ++round, pass(4s)) {
    for (int key = 0; key < 200; ++key) {
      pass(1ms);
      State* known = table.find(key);
      State& state = known != nullptr ? *known : add(key);
      state.rank.last_seen = out.now();
      ++state.packets;
    }
  }
  EXPECT_GE(std::ranges::count(table.in_order(), kRounds, &State::packets), 32);
}

TEST_F(FlowTableTest, AgreesWithAMapThroughInsertsAndErases) {
  std::mt19937 random(1);
  std::map<int, State*> model;
  std::vector<State*> by_age;
  for (int step = 0; step < 20'000; ++step) {
    const int key = static_cast<int>(random() % kLimit.cap);
    ASSERT_EQ(table.find(key), model[key]);
    if (model[key] == nullptr) {
      by_age.push_back(model[key] = &add(key));
    } else {
      std::erase(by_age, std::exchange(model[key], nullptr));
      table.erase(key);
    }
  }
  EXPECT_EQ(table.in_order(), by_age);
}

}  // namespace
}  // namespace fabscope::test
