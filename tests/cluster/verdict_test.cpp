#include "dissectors/core/report/verdict.h"

#include <random>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "dissectors/core/model/protocol.h"
#include "dissectors/core/report/outliers.h"
#include "dissectors/core/report/roots.h"
#include "fabric.h"

namespace fabscope::test {
namespace {

using testing::ElementsAre;
using testing::StartsWith;

const Protocol kOne{"one", "", "", ""};
const Protocol kTwo{"two", "", "", ""};
template <const Protocol& Which>
const Protocol& owner() {
  return Which;
}

const FindingKind kStuck{"one.stuck", Severity::warning, "", "", "Look.", {}, owner<kOne>};
const FindingKind kStuckElsewhere{"two.stuck", Severity::warning, "", "", "Look.", {}, owner<kTwo>};

/// Parties are written "host:port". Add waits worst first, as a summary has them.
struct Waits {
  static Party party(const std::string& name) { return {name, name.substr(0, name.find(':'))}; }

  Finding& find(const std::string& src, const std::string& dst, const FindingKind& kind = kStuck) {
    Finding& finding = summary.findings.emplace_back();
    finding.kind = &kind;
    finding.severity = kind.severity;
    finding.src = party(src);
    finding.dst = party(dst);
    finding.evidence = src + " is stuck";
    return finding;
  }
  Waits& add(const std::string& waiter, const std::string& holder, const FindingKind& kind = kStuck,
             Duration since = 0s) {
    find(waiter, holder, kind);
    summary.waits.push_back({party(waiter), party(holder), "to answer", "", {{0, 1}, Time(since)}});
    summary.waits.back().cause = &kind;
    return *this;
  }
  std::string verdict() {
    summary.capture.last_time = Time(20s);
    conclude(summary);
    return summary.verdict;
  }

  Summary summary;
};

std::string peer(int number) { return fmt::format("h{}:1", number); }

TEST(Verdict, OneWaitIsItsOwnSentence) {
  EXPECT_EQ(Waits().add("a:1", "b:1").verdict(), "a:1 has waited 20.0 s for b:1 to answer (packet 1)");
}

TEST(Verdict, FollowsAChainToItsRoot) {
  EXPECT_EQ(
      Waits().add("a:1", "b:1").add("b:1", "c:1").add("c:1", "d:1").verdict(),
      "d:1 holds up 3 flows from 3 hosts (a:1 > b:1 > c:1 > d:1): c:1 has waited 20.0 s for d:1 to answer "
      "(packet 1)");
}

TEST(Verdict, CrossesProtocolsByHostButNotRanksOfOneProtocol) {
  EXPECT_THAT(Waits().add("a:1", "b:1").add("b:2", "c:1", kStuckElsewhere).verdict(),
              StartsWith("c:1 holds up 2"));
  Waits ranks;
  EXPECT_THAT(ranks.add("a:1", "b:1").add("b:2", "c:1").verdict(), StartsWith("a:1 has waited"));
  EXPECT_EQ(ranks.summary.roots.size(), 2);
  EXPECT_EQ(ranks.summary.tables.at(0).rows.size(), 2);
}

TEST(Verdict, CrossesProtocolsThroughAnAliasOfTheHost) {
  const Endpoint mac{.low = 2, .family = Family::mac};
  const Endpoint ip{.low = 0x0a000002, .family = Family::ipv4};
  Waits waits;
  waits.add("a:1", "b:1").add("b:2", "c:1", kStuckElsewhere);
  waits.summary.waits[0].holder = Party::of(mac);
  waits.summary.waits[1].waiter = Party::of(ip);
  EXPECT_THAT(waits.verdict(), StartsWith("a:1 has waited"));
  waits.summary.hosts.add_alias(mac, ip);
  EXPECT_THAT(waits.verdict(), StartsWith("c:1 holds up 2"));
}

TEST(Verdict, UnknownHostsOfDifferentJobsAreDifferentRoots) {
  Waits waits;
  waits.add("a:1", "daemon").add("b:1", "daemon");
  for (Wait& wait : waits.summary.waits) wait.holder = Party::named("daemon", {});
  EXPECT_THAT(waits.verdict(), StartsWith("daemon holds up 2"));
  waits.summary.waits[1].job = 1;
  EXPECT_THAT(waits.verdict(), StartsWith("a:1 has waited"));
  EXPECT_EQ(waits.summary.roots.size(), 2);
}

TEST(Verdict, AWaitNeedsNoPacket) {
  Waits waits;
  waits.add("a:1", "b:1").summary.waits[0].since.id = {};
  EXPECT_EQ(waits.verdict(), "a:1 has waited 20.0 s for b:1 to answer");
}

TEST(Verdict, WhatBeganLaterIsNotTheCause) {
  EXPECT_THAT(Waits().add("a:1", "b:1").add("b:1", "c:1", kStuck, 10s).verdict(),
              StartsWith("a:1 has waited"));
}

TEST(Verdict, NamesACycleHoweverLateItClosed) {
  EXPECT_THAT(Waits().add("a:1", "b:1").add("b:1", "c:1").add("c:1", "a:1", kStuck, 10s).verdict(),
              StartsWith("Waits go round in a cycle, a:1 > b:1 > c:1 > a:1: a:1 has waited"));
  EXPECT_THAT(Waits().add("x:1", "a:1").add("a:1", "b:1").add("b:1", "a:1").verdict(),
              StartsWith("3 flows are stuck in a cycle, a:1 > b:1 > a:1: "));
}

TEST(Verdict, FiveHundredFlowsStuckOnOneHostAreOneLine) {
  Waits waits;
  waits.add("x:1", "y:1");
  for (int flow = 0; flow < 500; ++flow)
    waits.add(peer(flow % 100) + std::to_string(flow), fmt::format("z:{}", flow % 4));
  EXPECT_THAT(waits.verdict(), StartsWith("z holds up 500 flows from 100 hosts: "));
  EXPECT_EQ(waits.summary.roots.size(), 2);
}

TEST(Verdict, AHostThatLostItsLinkIsTheRootFromEitherSide) {
  Waits waits;
  waits.add("z:1", peer(1)).add("z:1", peer(2));
  EXPECT_THAT(waits.verdict(), StartsWith("z:1 has waited"));
  EXPECT_THAT(waits.add("z:1", peer(3)).verdict(), StartsWith("z waits for several hosts"));
  for (int number = 1; number <= 3; ++number) waits.add(peer(number), "z:1");
  EXPECT_THAT(waits.verdict(), StartsWith("z and 3 hosts wait for each other"));
}

TEST(Verdict, EndedWaitsHaveNoRootButFoldByHost) {
  Waits waits;
  for (int number = 1; number <= 3; ++number) {
    EXPECT_THAT(waits.verdict(), testing::Not(testing::HasSubstr("flows to")));
    waits.add(peer(number), "z:1").summary.waits.back().ended = Time(5s);
  }
  EXPECT_EQ(waits.verdict(), "3 flows to z show one.stuck: h1:1 is stuck");
  EXPECT_TRUE(waits.summary.roots.empty());
}

TEST(Verdict, EveryWaitOfARandomGraphHasExactlyOneRoot) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    Waits waits;
    const auto anyone = [&] { return fmt::format("h{}:{}", random() % 8, random() % 2); };
    std::vector<std::size_t> all(1 + random() % 20);
    for (std::size_t& index : all) {
      index = waits.summary.waits.size();
      waits.add(anyone(), anyone(), random() % 2 == 0 ? kStuck : kStuckElsewhere, 1s * (random() % 4));
    }
    std::vector<std::size_t> explained;
    for (const Root& root : find_roots(waits.summary.waits, {})) {
      explained.insert(explained.end(), root.waits.begin(), root.waits.end());
      EXPECT_THAT(root.waits, testing::Contains(root.lead));
      EXPECT_TRUE(root.shape != Root::Shape::cycle || root.chain.front() == root.chain.back());
    }
    std::ranges::sort(explained);
    EXPECT_EQ(explained, all);
  }
}

TEST(Verdict, AVeryLongChainIsShortened) {
  Waits waits;
  for (int number = 0; number < 50'000; ++number) waits.add(peer(number), peer(number + 1));
  EXPECT_THAT(waits.verdict(), testing::HasSubstr("(h0:1 > 49997 more > h49998:1 > h49999:1 > h50000:1)"));
}

std::vector<std::string> outliers_of(const Summary& summary) {
  std::vector<std::string> rows;
  for (const Outlier& outlier : find_outliers(summary.flows)) {
    if (outlier.role == Role::latency) continue;
    rows.push_back(outlier.flow->dst().host + (outlier.role == Role::resends ? " resends" : " round trip"));
  }
  return rows;
}

TEST(Outliers, RanksSlowAndResendingFlowsAndSparesNearMisses) {
  Fabric fabric;
  for (const auto& [host, delay] :
       {std::pair(2, 20us), {3, 25us}, {4, 20us}, {5, 60us}, {6, 300us}, {7, 20us}}) {
    fabric.delay = delay;
    fabric.talk(1, host, 50);
  }
  fabric.lose_one(1, 2, Fabric::Seen::at_sender);
  for (int count = 0; count < 3; ++count) fabric.lose_one(1, 7, Fabric::Seen::at_sender);
  fabric.hosts[9];
  EXPECT_THAT(outliers_of(fabric.align({1, 9})), ElementsAre("10.0.0.7 resends", "10.0.0.6 round trip"));
}

}  // namespace
}  // namespace fabscope::test
