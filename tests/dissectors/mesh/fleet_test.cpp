// What it takes all of a fleet's links to show. Each fault is followed or preceded by its nearest miss.
#include <gtest/gtest.h>

#include "rig.h"

namespace fabscope::test {
namespace {

using namespace mesh;

std::string program_line(const std::string& run, const std::string& at, const std::string& from) {
  return "program p dir p hash 00000000000000aa run " + run +
         " reset 0 lockstep 1 backends cuda prev - 0 at " + at + " from " + from +
         " pin * needs b=cuda;w=1 why \n";
}

std::string group_lines(const std::string& state, const std::string& run = "1") {
  return program_line(run, "*", "-") + "group g program p epoch 1 cycle 0 op none members 0,1,2 state " +
         state + " on_loss pause auto_ms 0\n";
}

std::string mesh_fact(const Scenario& scenario, std::string_view key) {
  return figure(scenario.summary().protocols.at(0).facts, key).text();
}

std::size_t fleets_in(const Scenario& scenario) {
  return std::get<Value::List>(figure(scenario.summary().protocols.at(0).facts, "fleets").data).size();
}

class MeshFleet : public testing::Test {
 protected:
  bool says(std::string_view id, std::string_view words) const {
    return scenario.finding(id).value().evidence.find(words) != std::string::npos;
  }
  /// Nothing for `quiet`, and just this finding `later` still.
  void expect_after(Duration quiet, Duration later, const std::string& id) {
    rig.run(quiet);
    EXPECT_EQ(scenario.alarms(), Ids());
    rig.run(later);
    EXPECT_EQ(scenario.alarms(), Ids{id});
  }
  void set_group(GroupState state) {
    for (Beat& beat : rig.beats) {
      beat.group_epoch = 1;
      beat.group_state = state;
    }
  }

  Scenario scenario;
  MeshRig rig{scenario};
};

TEST_F(MeshFleet, ANewLeaderIsANoteAndEndsTheOldOnesSpan) {
  rig.lead(1, 2);
  rig.run(1s);
  EXPECT_EQ(scenario.alarms(), Ids());
  EXPECT_TRUE(
      says("mesh.leader_change", "system 0 (a) was lost as leader, and system 1 (b) took over in term 2"));
  EXPECT_EQ(scenario.operations.back().detail, "system 0 (a) leads term 1");
  EXPECT_EQ(scenario.summary().open_operations.at(0).operation.detail, "system 1 (b) leads term 2");
}

TEST_F(MeshFleet, ThreeTermsAreChurnOnlyWithinThirtySeconds) {
  for (std::uint64_t term = 2; term <= 4; ++term) {
    rig.run(16s);
    rig.lead(term % 2, term);
  }
  rig.run(1s);
  EXPECT_EQ(scenario.alarms(), Ids());
  rig.lead(1, 5);
  rig.run(1s);
  EXPECT_EQ(scenario.alarms(), Ids{"mesh.election_churn"});
}

TEST_F(MeshFleet, PreVotesChangeNoTermButMayKeepBeingRefused) {
  rig.beats[2].leader = kNone;
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(scenario.alarms(), Ids());
    rig.broadcast(2, VoteRequest{true, 2});
    rig.send(0, 2, Vote{true, 2, false});
    rig.send(1, 2, Vote{true, 2, false});
    rig.run(2s);
  }
  EXPECT_EQ(scenario.alarms(), Ids{"mesh.prevotes_refused"});
}

TEST_F(MeshFleet, NobodyLeadsForLongerThanAnElection) {
  rig.lead(kNone, 1);
  expect_after(3s, 1500ms, "mesh.no_leader");
  rig.lead(0, 2);
  rig.run(500ms);
  EXPECT_FALSE(scenario.finding("mesh.no_leader").value().active);
}

TEST_F(MeshFleet, RefusalsShowThatTheMajorityIsLost) {
  const auto refuse = [&](const std::vector<std::uint32_t>& systems) {
    for (int round = 0; round < 10; ++round) {
      rig.run(500ms);
      for (const std::uint32_t system : systems) rig.dial(0, system).syn().reset(1);
    }
    return scenario.summary().cause.value();
  };
  rig.kill(1);
  EXPECT_EQ(refuse({1}).hosts, Ids{"10.0.0.11"});
  EXPECT_FALSE(scenario.finding("mesh.no_leader"));
  rig.kill(2);
  const Cause cause = refuse({1, 2});
  EXPECT_EQ(cause.kind->id, "mesh.no_leader");
  EXPECT_EQ(cause.hosts, (Ids{"10.0.0.11", "10.0.0.12"}));
}

TEST_F(MeshFleet, AFleetThatIsShutDownHasNotLostItsMajority) {
  for (const std::uint32_t system : {2U, 1U, 0U}) rig.kill(system);
  scenario.wait(20s);
  EXPECT_EQ(scenario.finish().alarms(), Ids());
}

TEST_F(MeshFleet, TheMemberThatClosedIsNamedThoughItsFinWasMissed) {
  test::TcpTalk& talk = rig.talk(0, 2);
  talk.segment(1, {}, test::TcpTalk::kFin | test::TcpTalk::kAck);
  talk.ack(0).close(0);
  rig.abandon(0, 2);
  rig.run(2s);
  EXPECT_TRUE(says("mesh.link_closed", "system 2 (c) closed"));
}

TEST(MeshRecorded, TheCauseIsNoSymptom) {
  for (const auto& [name, finding, hosts] : {std::tuple("failover", "mesh.leader_change", Ids{"10.77.0.10"}),
                                             {"link-cut", "mesh.partial_mesh", {"10.77.0.11", "10.77.0.12"}},
                                             {"sigstop", "mesh.silent_peer", {"10.77.0.12"}},
                                             {"version-mismatch", "mesh.version_mismatch", {"10.77.0.12"}}}) {
    Scenario scenario;
    scenario.feed_sample(std::string("mesh/") + name + ".pcap");
    const Cause cause = scenario.finish().summary().cause.value();
    EXPECT_EQ(cause.kind->id, finding);
    EXPECT_EQ(cause.hosts, hosts);
  }
}

TEST_F(MeshFleet, TwoLeadersMatterOnlyInOneTerm) {
  rig.lead(1, 2);
  rig.beats[0] = {.term = 1, .leads = true, .leader = 0, .committed = {1, 1}, .up = 7};
  rig.run(1s);
  EXPECT_EQ(scenario.alarms(), Ids());
  rig.beats[0].term = 2;
  rig.run(250ms);
  EXPECT_EQ(scenario.alarms(), Ids{"mesh.two_leaders"});
}

TEST_F(MeshFleet, AVoterGrantsTwoRealVotesInATerm) {
  for (const Vote vote : {Vote{true, 2, true}, Vote{false, 2, false}, Vote{false, 2, true}}) {
    EXPECT_EQ(scenario.alarms(), Ids());
    rig.send(2, 0, vote);
    rig.send(2, 1, vote);
  }
  EXPECT_EQ(scenario.alarms(), Ids{"mesh.two_leaders"});
}

TEST_F(MeshFleet, AnOlderBeatIsLostStateOnlyOnANewConnection) {
  const Beat old = rig.beats[2];
  rig.commit(0, {1, 2});
  rig.run(1s);
  rig.send(2, 1, old);
  EXPECT_EQ(scenario.alarms(), Ids());
  rig.beats[2] = old;
  rig.link(1, 2);
  EXPECT_EQ(scenario.alarms(), Ids{"mesh.state_lost"});
}

TEST_F(MeshFleet, OneDocumentIdHasTwoTexts) {
  rig.commit(0, {1, 2}, "place a local\n");
  rig.commit(0, {1, 2}, "place a local\n");
  EXPECT_EQ(scenario.alarms(), Ids());
  rig.commit(0, {1, 2}, "place b local\n");
  EXPECT_EQ(scenario.alarms(), Ids{"mesh.document_conflict"});
}

TEST_F(MeshFleet, AFollowerStaysCommittedBeyondItsLeader) {
  rig.beats[1].committed = {1, 2};
  expect_after(4s, 2s, "mesh.document_conflict");
}

TEST(MeshCommit, LacksAMajorityOnlyIfNoAcknowledgementCanHaveBeenMissed) {
  enum class Ack : std::uint8_t { none, seen, not_captured, link_not_in_view };
  for (const Ack ack : {Ack::none, Ack::seen, Ack::not_captured, Ack::link_not_in_view}) {
    Scenario scenario;
    MeshRig rig(scenario, {.linked = false});
    rig.link(0, 1);
    if (ack != Ack::link_not_in_view) rig.link(0, 2);
    rig.run(1s);
    rig.broadcast(0, State{1, document({1, 2})});
    if (ack == Ack::seen) rig.send(2, 0, StateAck{1, {1, 2}});
    if (ack == Ack::not_captured) rig.talk(0, 2).segment(1, encoded(StateAck{1, {1, 2}}));
    rig.broadcast(0, Commit{1, {1, 2}});
    rig.run(3s);
    EXPECT_EQ(scenario.finish().alarms(), ack == Ack::none ? Ids{"mesh.commit_without_majority"} : Ids());
  }
}

TEST(MeshCommit, NeedsNoAcknowledgementInAFleetOfTwo) {
  Scenario scenario;
  MeshRig rig(scenario, {.size = 2});
  rig.broadcast(0, State{1, document({1, 2})});
  rig.broadcast(0, Commit{1, {1, 2}});
  rig.run(3s);
  EXPECT_EQ(scenario.finish().alarms(), Ids());
}

TEST_F(MeshFleet, AProposalIsCommittedByBeatOrNotAtAll) {
  rig.broadcast(0, State{1, document({1, 2})});
  for (const std::uint32_t follower : {1U, 2U}) rig.send(follower, 0, StateAck{1, {1, 2}});
  for (Beat& beat : rig.beats) beat.committed = {1, 2};
  rig.run(4s);
  rig.broadcast(0, State{1, document({1, 3})});
  expect_after(2750ms, 500ms, "mesh.proposal_uncommitted");
}

TEST_F(MeshFleet, AMemberStaysBehindOnCommits) {
  rig.commit(0, {1, 2});
  rig.beats[2].committed = {1, 1};
  expect_after(4500ms, 1500ms, "mesh.lagging_commit");
  EXPECT_TRUE(says("mesh.lagging_commit", "for system 0 (a) to pass on document 1.2"));
}

TEST_F(MeshFleet, AMemberThatIsAlwaysOneCommitBehindDoesNotLag) {
  for (std::uint64_t version = 2; version < 12; ++version) {
    rig.commit(0, {1, version});
    rig.beats[2].committed = {1, version - 1};
    rig.run(1s);
  }
  EXPECT_EQ(scenario.alarms(), Ids());
}

TEST_F(MeshFleet, AMemberKeepsReconciling) {
  rig.commit(0, {1, 2});
  rig.beats[2].applied = 1;
  rig.beats[2].status = Status::pending;
  expect_after(9s, 2s, "mesh.lagging_applied");
}

TEST_F(MeshFleet, AFailedPassIsAFindingUntilOneSucceedsAndItsTextStaysText) {
  rig.beats[2].status = Status::failed;
  rig.beats[2].reason = "jit\x1b[2J {}";
  expect_after(0s, 250ms, "mesh.reconcile_failed");
  EXPECT_TRUE(says("mesh.reconcile_failed", "jit\\x1b[2J {}"));
  rig.beats[2].status = Status::sync;
  rig.run(250ms);
  EXPECT_FALSE(scenario.finding("mesh.reconcile_failed").value().active);
}

TEST_F(MeshFleet, ABadOutcomeIsAFailedMoveOnlyUnderAMove) {
  Buffer old_outcome;
  encode_outcome({"p", 1, false}, old_outcome);
  rig.beats[2].outcomes = old_outcome;
  rig.commit(0, {1, 2}, program_line("1", "2", "1>2@2"));
  rig.run(1s);
  Buffer outcome;
  encode_outcome({"p", 2, false}, outcome);
  rig.beats[2].outcomes = outcome;
  expect_after(0s, 1s, "mesh.move_failed");
  rig.commit(0, {1, 3}, program_line("1", "1", "-"));
  EXPECT_EQ(scenario.finding("mesh.move_failed").value().count, 1U);
}

TEST_F(MeshFleet, AMoveThatIsPutBackFailedAndOneThatStaysDidNot) {
  rig.commit(0, {1, 2}, program_line("1", "2", "1>2@2"));
  rig.commit(0, {1, 3}, program_line("1", "2", "-"));
  EXPECT_EQ(scenario.alarms(), Ids());
  rig.commit(0, {1, 4}, program_line("1", "1", "2>1@4"));
  rig.commit(0, {1, 5}, program_line("1", "2", "-"));
  EXPECT_EQ(scenario.alarms(), Ids{"mesh.move_failed"});
}

TEST_F(MeshFleet, TwoMembersLackEachOtherWhileAThirdHearsBoth) {
  rig.beats[1].up = 0b011;
  rig.beats[2].up = 0b101;
  expect_after(2s, 2s, "mesh.partial_mesh");
}

TEST_F(MeshFleet, MasksDisagreeForLongerThanABeat) {
  rig.beats[1].up = 0b011;
  expect_after(500ms, 1s, "mesh.up_mask_asymmetric");
}

TEST_F(MeshFleet, OneMemberBeatsMoreSlowly) {
  rig.steps_between_beats[1] = 3;
  expect_after(1500ms, 5s, "mesh.timer_mismatch");
}

TEST_F(MeshFleet, HellosKeepDifferingAndTheFieldIsNamed) {
  set_group(GroupState::hello);
  for (std::uint32_t system = 0; system < 3; ++system) {
    rig.broadcast(
        system,
        Hello{.system = system, .group = "g", .epoch = 1, .cycle = system == 0 ? 1U : 2U, .members = 7});
  }
  expect_after(2500ms, 1500ms, "mesh.hello_mismatch");
  EXPECT_TRUE(says("mesh.hello_mismatch", "for system 0 (a) to send a matching HELLO"));
  EXPECT_TRUE(says("mesh.hello_mismatch", "its cycle is 1, not 2"));
}

TEST_F(MeshFleet, TheLowestCounterHoldsUpTheRound) {
  set_group(GroupState::running);
  for (std::uint64_t round = 0; round < 4; ++round) {
    rig.run(1500ms);
    for (std::uint32_t system = 0; system < 3; ++system)
      rig.broadcast(system, Round{1, 0, system == 1 ? round : round + 1});
  }
  expect_after(1750ms, 1s, "mesh.round_stall");
  EXPECT_TRUE(says("mesh.round_stall", "for system 1 (b) to reach round 4"));
}

TEST_F(MeshFleet, AStoppedProgramIsNoStallButAPauseIsAFinding) {
  rig.commit(0, {1, 2}, group_lines("running", "0"));
  set_group(GroupState::running);
  rig.run(5s);
  EXPECT_EQ(scenario.alarms(), Ids());
  rig.commit(0, {1, 3}, group_lines("paused"));
  set_group(GroupState::none);
  expect_after(0s, 500ms, "mesh.group_paused");
}

TEST(MeshFleets, StayApartOnOtherHostsAndOnOtherPortsOfTheSameHosts) {
  for (const MeshRig::Options& other : {MeshRig::Options{.subnet = "10.0.1.", .linked = false},
                                        MeshRig::Options{.port = 7801, .linked = false}}) {
    Scenario scenario;
    MeshRig one(scenario, {.linked = false});
    MeshRig two(scenario, other);
    two.lead(2, 1);
    one.link(0, 1);
    two.link(0, 2);
    two.link(1, 2);
    one.link(1, 2);
    two.link(0, 1);
    one.link(0, 2);
    for (int step = 0; step < 20; ++step) {
      one.run(250ms);
      two.beat();
    }
    EXPECT_EQ(scenario.finish().alarms(), Ids());
    EXPECT_EQ(fleets_in(scenario), 2U);
    EXPECT_EQ(mesh_fact(scenario, "leaders"), "term 1 leader 0, term 1 leader 2");
  }
}

TEST(MeshFleets, LinksThatBeginApartBecomeOneFleet) {
  Scenario scenario;
  MeshRig rig(scenario, {.size = 4, .linked = false});
  rig.link(2, 3);
  rig.link(0, 1);
  EXPECT_EQ(fleets_in(scenario), 2U);
  rig.link(1, 2);
  EXPECT_EQ(fleets_in(scenario), 1U);
}

TEST(MeshFleets, MembersOnOneHostWithUnrelatedPortsAreOneFleet) {
  Scenario scenario;
  MeshRig rig(scenario, {.linked = false});
  for (const std::uint32_t to : {1U, 2U}) {
    TcpTalk(scenario, endpoint("127.0.0.1", 40000), endpoint("127.0.0.1").with_port(to * 5000))
        .connect()
        .send(0, encoded(rig.join(0)))
        .send(1, encoded(rig.join(to)));
  }
  scenario.wait(2s);
  EXPECT_EQ(fleets_in(scenario), 1U);
}

TEST(MeshRecorded, EachSampleShowsWhatWasDoneToItsFleet) {
  const std::map<std::string, Ids> expected{
      {"join-elect-commit.pcap", {}},
      {"all-types.pcap.gz", {}},
      {"failover.pcap", {"mesh.link_closed"}},
      {"link-cut.pcap",
       {"mesh.dial_failing", "mesh.lagging_commit", "mesh.partial_mesh", "mesh.prevotes_refused",
        "mesh.silent_peer", "mesh.suspect_peer"}},
      {"sigstop.pcap", {"mesh.join_unanswered", "mesh.silent_peer", "mesh.suspect_peer"}},
      {"lockstep-member-loss.pcap",
       {"mesh.dial_failing", "mesh.group_paused", "mesh.link_closed", "mesh.round_stall"}},
      {"failures.pcap.gz",
       {"mesh.image_refused", "mesh.move_failed", "mesh.placement_failed", "mesh.reconcile_failed",
        "mesh.view_refused"}},
      {"version-mismatch.pcap", {"mesh.version_mismatch"}}};
  for (const auto& [name, alarms] : expected) {
    Scenario scenario({}, {}, {});
    scenario.feed_sample("mesh/" + name);
    EXPECT_EQ(scenario.finish().alarms(), alarms) << name;
    EXPECT_EQ(fleets_in(scenario), 1U) << name;
  }
}

TEST(MeshRecorded, TheSummaryHasMembersLeadersAndWhoHearsWhom) {
  Scenario scenario({}, {}, {});
  scenario.feed_sample("mesh/link-cut.pcap");
  const std::vector<Table> tables = scenario.finish().summary().protocols.at(0).tables;
  ASSERT_EQ(tables.size(), 3U);
  EXPECT_TRUE(Value(tables[0].rows.at(2)).text().starts_with("2, node-c, leaderless, 1, 1.1, 1, SYNC"));
  EXPECT_TRUE(Value(tables[1].rows.at(0)).text().starts_with("1, system 1 (node-b)"));
  EXPECT_EQ(Value(tables[2].rows.at(1)).text(), "1, yes, ., NO");
  EXPECT_EQ(mesh_fact(scenario, "commits"), "term 1 version 1, term 1 version 2");
}

}  // namespace
}  // namespace fabscope::test
