// What one link can show. Each fault is followed by its nearest miss.
#include <gtest/gtest.h>

#include "rig.h"

namespace fabscope::test {
namespace {

using namespace mesh;

class MeshLink : public testing::Test {
 protected:
  /// Exchanges JOINs and closes from the dialer's side.
  void refuse(const Join& dialer, const Join& listener) {
    rig.dial(0, 1).connect().send(0, encoded(dialer)).send(1, encoded(listener)).close(0).close(1);
    scenario.wait(100ms);
  }
  std::string evidence(std::string_view id) const { return scenario.finding(id).value().evidence; }

  Scenario scenario;
  MeshRig rig{scenario, {.linked = false}};
};

class MeshLinked : public testing::Test {
 protected:
  Severity severity(std::string_view id) const { return scenario.finding(id).value().severity; }
  bool says(std::string_view id, std::string_view words) const {
    return scenario.finding(id).value().evidence.find(words) != std::string::npos;
  }

  Scenario scenario;
  MeshRig rig{scenario};
};

TEST_F(MeshLink, VersionsDiffer) {
  refuse(rig.join(0), {.system = 1, .version = 11, .systems = 3});
  EXPECT_EQ(scenario.alarms(), Ids{"mesh.version_mismatch"});
}

TEST_F(MeshLink, AJoinShorterThanAnyKnownStillShowsItsVersion) {
  const Buffer join = encoded(Join{.system = 1, .version = 5, .systems = 3});
  rig.dial(0, 1).connect().send(0, encoded(rig.join(0))).send(1, Bytes(join).first(40)).close(1);
  EXPECT_EQ(scenario.alarms(), Ids{"mesh.version_mismatch"});
}

TEST_F(MeshLink, SizesDiffer) {
  refuse(rig.join(0), {.system = 1, .systems = 2});
  EXPECT_EQ(scenario.alarms(), Ids{"mesh.size_mismatch"});
}

TEST_F(MeshLink, IdsAreEqualOrReversed) {
  refuse(rig.join(1), rig.join(1));
  refuse(rig.join(2), rig.join(1));
  EXPECT_EQ(scenario.alarms(), Ids{"mesh.wrong_system"});
  EXPECT_EQ(scenario.summary().findings.size(), 2U);
}

TEST_F(MeshLink, TheDialerKeepsClosingAfterASoundJoin) {
  refuse(rig.join(0), rig.join(1));
  refuse(rig.join(0), rig.join(1));
  EXPECT_EQ(scenario.alarms(), Ids());
  refuse(rig.join(0), rig.join(1));
  EXPECT_EQ(scenario.alarms(), Ids{"mesh.wrong_system"});
}

TEST_F(MeshLinked, OneIdOnTwoHosts) {
  const Join impostor{.system = 0, .systems = 3, .host = "other"};
  TcpTalk(scenario, endpoint("10.0.0.99", 4000), rig.listener(1))
      .connect()
      .send(0, encoded(impostor))
      .send(1, encoded(rig.join(1)));
  EXPECT_EQ(scenario.alarms(), Ids{"mesh.wrong_system"});
}

TEST_F(MeshLinked, AMemberMayDialFromAnotherOfItsAddresses) {
  TcpTalk(scenario, endpoint("10.0.0.99", 4000), rig.listener(1))
      .connect()
      .send(0, encoded(rig.join(0)))
      .send(1, encoded(rig.join(1)));
  EXPECT_EQ(scenario.alarms(), Ids());
}

TEST_F(MeshLinked, AProbeThatReadsTheJoinAndLeavesIsNoFault) {
  for (int probes = 0; probes < 5; ++probes)
    rig.dial(7, 1).connect().send(1, encoded(rig.join(1))).close(0).close(1);
  rig.run(5s);
  EXPECT_EQ(scenario.finish().alarms(), Ids());
}

TEST_F(MeshLink, RefusalsAreNormalWhileMembersStartButNotForLong) {
  for (int second = 0; second < 7; ++second) {
    EXPECT_EQ(scenario.alarms().empty(), second <= 5) << second;
    rig.dial(0, 1).syn().reset(1);
    scenario.wait(1s);
  }
  EXPECT_TRUE(scenario.finding("mesh.dial_failing").value().active);
  rig.link(0, 1);
  EXPECT_FALSE(scenario.finding("mesh.dial_failing").value().active);
}

TEST_F(MeshLinked, FailingDialsToOtherPortsAreNotOurs) {
  for (std::uint16_t second = 1; second < 10; ++second) {
    TcpTalk(scenario, rig.listener(0).with_port(second), rig.listener(1).with_port(80)).syn().reset(1);
    rig.run(1s);
  }
  EXPECT_EQ(scenario.alarms(), Ids());
}

TEST_F(MeshLink, AJoinIsAcknowledgedButNotAnswered) {
  rig.dial(0, 1).connect().send(0, encoded(rig.join(0)));
  scenario.wait(2900ms);
  EXPECT_EQ(scenario.alarms(), Ids());
  scenario.wait(200ms);
  EXPECT_EQ(scenario.alarms(), Ids{"mesh.join_unanswered"});
}

TEST_F(MeshLink, AnotherServiceAnswersFirstOrSecond) {
  const Bytes banner = as_bytes("SSH-2.0-OpenSSH\r\n");
  rig.dial(0, 1).connect().send(1, banner).send(0, encoded(rig.join(0)));
  rig.dial(0, 1).connect().send(0, encoded(rig.join(0))).send(1, banner);
  EXPECT_EQ(scenario.alarms(), Ids{"mesh.join_unanswered"});
  EXPECT_EQ(scenario.finding("mesh.join_unanswered").value().count, 2U);
  EXPECT_NE(evidence("mesh.join_unanswered").find("another service"), std::string::npos);
}

TEST_F(MeshLinked, SilenceIsSuspectAndThenDead) {
  rig.steps_between_beats[2] = 0;
  rig.run(750ms);
  EXPECT_EQ(scenario.alarms(), Ids());
  rig.run(1500ms);
  EXPECT_EQ(scenario.alarms(), Ids{"mesh.suspect_peer"});
  rig.run(1s);
  EXPECT_TRUE(says("mesh.silent_peer", "for system 2 (c) to send anything"));
  EXPECT_TRUE(says("mesh.silent_peer", "its TCP still acknowledges"));
}

TEST(MeshSettings, DeadMsMovesTheThresholds) {
  Scenario scenario({"mesh.dead_ms=30000"});
  MeshRig rig(scenario);
  rig.steps_between_beats[2] = 0;
  rig.run(9s);
  EXPECT_EQ(scenario.alarms(), Ids());
  rig.run(2s);
  EXPECT_EQ(scenario.alarms(), Ids{"mesh.suspect_peer"});
}

TEST_F(MeshLinked, ACaptureThatStopsSeeingTheFleetIsNoSilence) {
  scenario.wait(1h);
  EXPECT_EQ(scenario.finish().alarms(), Ids());
}

TEST_F(MeshLinked, APauseOfAllLinksAtOnceIsOnlyANote) {
  scenario.wait(2s);
  rig.run(2s);
  EXPECT_EQ(scenario.alarms(), Ids());
  EXPECT_EQ(severity("mesh.suspect_peer"), Severity::note);
}

TEST_F(MeshLinked, AReplyThatIsCapturedAheadOfItsRequestAnswersIt) {
  rig.send(1, 0, Vote{true, 2, false});
  rig.send(0, 1, VoteRequest{true, 2});
  rig.run(5s);
  EXPECT_EQ(scenario.alarms(), Ids());
}

TEST_F(MeshLinked, FramesThatOnlyTheCaptureMissedAreNoSilence) {
  TcpTalk link = rig.talk(1, 2);
  rig.abandon(1, 2);
  for (int step = 0; step < 20; ++step) {
    const Buffer beat = link.segment(1, encoded(rig.beats[2]));
    if (step > 15) scenario.feed(beat);
    link.ack(0).send(0, encoded(rig.beats[1]));
    rig.run(250ms);
  }
  EXPECT_EQ(scenario.finish().alarms(), Ids());
  EXPECT_TRUE(scenario.finding("capture.gap"));
}

TEST_F(MeshLinked, AMemberExitsWhileTheRestGoOn) {
  rig.kill(2);
  rig.run(2s);
  EXPECT_EQ(scenario.alarms(), Ids{"mesh.link_closed"});
}

TEST_F(MeshLinked, AFleetThatIsShutDownIsOnlyANote) {
  for (std::uint32_t system = 0; system < 3; ++system) rig.kill(system);
  scenario.wait(10s);
  EXPECT_EQ(scenario.finish().alarms(), Ids());
  EXPECT_EQ(severity("mesh.link_closed"), Severity::note);
}

TEST_F(MeshLinked, LinksReplaceEachOther) {
  for (int links = 1; links <= 8; ++links) {
    TcpTalk old = rig.talk(0, 1);
    rig.link(0, 1);
    old.close(0);
    scenario.wait(60ms);
    if (links == 4) {
      EXPECT_EQ(scenario.alarms(), Ids());
    }
  }
  rig.run(2s);
  EXPECT_EQ(scenario.alarms(), Ids{"mesh.link_flapping"});
  EXPECT_FALSE(scenario.finding("mesh.link_flapping").value().active);
}

TEST(MeshLoss, IsOneWayOnlyIfTheOtherDirectionArrives) {
  for (const bool arrives : {true, false}) {
    Scenario scenario;
    MeshRig rig(scenario);
    TcpTalk link = rig.talk(1, 2);
    rig.abandon(1, 2);
    const Buffer there = link.segment(0, encoded(rig.beats[1]));
    const Buffer back = link.segment(1, encoded(rig.beats[2]));
    for (int tries = 0; tries < 8; ++tries) {
      scenario.feed(there);
      scenario.feed(back);
      if (arrives) link.ack(0);
      rig.run(500ms);
    }
    EXPECT_EQ(scenario.finding("mesh.one_way_loss").has_value(), arrives);
    EXPECT_EQ(scenario.finding("mesh.silent_peer").has_value(), !arrives);
    EXPECT_EQ(std::ranges::count_if(scenario.summary().waits, [](const Wait& wait) { return !wait.ended; }),
              1);
  }
}

TEST(MeshLoss, IsNotClaimedFromOneDirectionAlone) {
  Scenario scenario;

  TcpTalk link([](Bytes /*not captured*/) {}, endpoint("10.0.0.1", 40000), endpoint("10.0.0.2", 7701));
  scenario.feed(link.segment_at(1, UINT32_MAX, {}, TcpTalk::kSyn | TcpTalk::kAck));
  scenario.feed(link.segment(1, encoded(Join{.system = 1, .systems = 2})));
  for (int step = 0; step < 20; ++step) {
    link.segment(0, encoded(Beat{.up = 3}));
    link.ack(1);
    const Buffer beat = link.segment(1, encoded(Beat{.term = 1, .leader = 0, .up = 3}));
    scenario.feed(beat);
    scenario.feed(beat);
    scenario.wait(250ms);
  }
  EXPECT_EQ(scenario.finish().alarms(), Ids());
  EXPECT_EQ(scenario.types("mesh").at("BEAT"), 20U);
}

TEST_F(MeshLinked, LoadReportsGoOnWithoutBeats) {
  rig.reporting = bit(2);
  rig.steps_between_beats[2] = 0;
  rig.run(2750ms);
  EXPECT_EQ(scenario.alarms(), Ids());
  rig.run(500ms);
  EXPECT_EQ(scenario.alarms(), Ids{"mesh.beats_stopped"});
}

TEST_F(MeshLinked, BeatsThatWaitBehindALargeFrameAreANote) {
  TcpTalk link = rig.talk(1, 2);
  rig.abandon(1, 2);
  const Buffer memory(20'000);
  const Buffer view = encoded(View{.total = 20'000, .data = Payload::whole(memory)});
  for (std::size_t at = 0; at < view.size(); at += 1000) {
    link.send(0, Payload::whole(view).from(at).first(1000).captured).send(1, encoded(rig.beats[2]));
    rig.run(250ms);
  }
  link.send(0, encoded(LoadReport{})).send(0, encoded(rig.beats[1]));
  EXPECT_EQ(scenario.alarms(), Ids());
  EXPECT_EQ(severity("mesh.suspect_peer"), Severity::note);
}

TEST(MeshMalformed, TheSeverityIsWhatAMemberDoesAboutIt) {
  const std::vector<std::pair<Buffer, Severity>> cases{
      {from_hex("63 000000"), Severity::error},
      {from_hex("0e 01000000 ffff0000"), Severity::error},
      {encoded(Join{.system = 1, .systems = 3}), Severity::error},
      {encoded(Hello{.system = 0, .group = "g"}), Severity::error},
      {encoded(Rendering{.program = "p", .system = 0}), Severity::warning},
      {encoded(Perf{"nonsense\n"}), Severity::warning}};
  for (const auto& [bytes, severity] : cases) {
    Scenario scenario;
    MeshRig rig(scenario);
    rig.talk(1, 2).send(0, bytes);
    EXPECT_TRUE(scenario.messages.back().marks.malformed);
    const std::uint64_t beats = scenario.types("mesh").at("BEAT");
    rig.run(1s);
    EXPECT_EQ(scenario.alarms(), Ids{"mesh.malformed_frame"});
    EXPECT_EQ(scenario.finding("mesh.malformed_frame").value().severity, severity);
    EXPECT_EQ(scenario.types("mesh").at("BEAT"), beats + 4 * 6) << "decoding goes on if the link does";
  }
}

TEST(MeshReplies, RefusalsAreFindingsAndSuccessesAreNot) {
  const Buffer failed_item = from_hex("01000000") + Buffer(24) + from_hex("01000000 00000000 00000000 00");
  const Buffer good_item = from_hex("01000000") + Buffer(24) + from_hex("00000000 00000000 00000000 00");
  struct Case {
    const char* id;
    Body bad;
    Body good;
  };
  for (const Case& each : std::initializer_list<Case>{
           {"mesh.ctl_refused", CtlReply{.ok = false}, CtlReply{}},
           {"mesh.image_refused", Image{.ok = false}, Image{}},
           {"mesh.view_refused", View{.ok = false}, View{}},
           {"mesh.placement_failed", Placement{.op = PlaceOp::fail, .program = "p"},
            Placement{.op = PlaceOp::done, .program = "p"}},
           {"mesh.job_gap", Job{.type = Type::job_ack, .gap = true}, Job{.type = Type::job_ack}},
           {"mesh.job_item_failed", Job{.type = Type::result, .lists = failed_item},
            Job{.type = Type::result, .lists = good_item}},
           {"mesh.blob_refused", Blob{.type = Type::blob_ack, .ok = false}, Blob{.type = Type::blob_ack}},
           {"mesh.blob_not_found", Blob{.type = Type::blob, .ok = false}, Blob{.type = Type::blob}}}) {
    Scenario scenario;
    MeshRig rig(scenario);
    rig.send(1, 0, each.good);
    EXPECT_TRUE(scenario.summary().findings.empty()) << each.id;
    rig.send(1, 0, each.bad);
    EXPECT_TRUE(scenario.finding(each.id)) << each.id;
  }
}

TEST_F(MeshLinked, AViewThatIsNotYetCommittedIsRetried) {
  rig.send(1, 2, View{.ok = false, .data = Payload::whole(as_bytes("version 4 not yet committed"))});
  EXPECT_EQ(severity("mesh.view_refused"), Severity::note);
}

TEST_F(MeshLinked, RepliesPairByIdInAnyOrderAndTheRestTimeOut) {
  rig.send(1, 0, ImageRequest{1, "lost"});
  rig.send(1, 0, ImageRequest{2, "slow"});
  rig.run(29s);
  rig.send(0, 1, Image{2});
  EXPECT_EQ(scenario.messages.back().fields.at("latency"), "29.0 s");
  EXPECT_EQ(scenario.operations.back().detail, "slow");
  EXPECT_EQ(scenario.summary().open_operations.back().operation.detail, "lost");
  EXPECT_EQ(scenario.alarms(), Ids());
  rig.run(4s);
  EXPECT_EQ(scenario.alarms(), Ids{"mesh.request_unanswered"});
  EXPECT_TRUE(says("mesh.request_unanswered", "lost"));
}

TEST_F(MeshLinked, AReplyThatTheCaptureMayHaveMissedIsNotUnanswered) {
  rig.send(1, 0, ImageRequest{1, "p"});
  rig.talk(0, 1).segment(0, encoded(Image{1}));
  rig.run(35s);
  EXPECT_EQ(scenario.alarms(), Ids());
}

TEST_F(MeshLinked, ARequestHeldBehindAHoleWhileItsReplyFallsInAGapIsNotUnanswered) {
  rig.talk(0, 1).segment(0, encoded(Image{1}));
  rig.talk(0, 1).ack(1);
  scenario.wait(100ms);
  rig.talk(0, 1).segment(1, encoded(ImageRequest{9, "missed"}));
  rig.send(1, 0, ImageRequest{1, "answered"});
  rig.send(1, 0, rig.beats[1]);
  scenario.wait(1100ms);
  rig.run(35s);
  EXPECT_EQ(scenario.alarms(), Ids());
}

TEST_F(MeshLinked, RequestsHeldBehindAHoleWhileTheirRepliesPassAreNotUnanswered) {
  rig.talk(0, 1).segment(1, encoded(ImageRequest{9, "missed"}));
  for (std::uint32_t id = 1; id <= 3; ++id) {
    rig.send(1, 0, ImageRequest{id, "answered"});
    rig.send(0, 1, Image{id});
  }
  rig.run(35s);
  EXPECT_EQ(scenario.alarms(), Ids());
  rig.send(1, 0, ImageRequest{4, "ignored"});
  rig.run(35s);
  EXPECT_TRUE(says("mesh.request_unanswered", "ignored"));
}

}  // namespace
}  // namespace fabscope::test
