#include <random>

#include <gmock/gmock.h>

#include "dissectors/rxd/findings.h"
#include "script.h"
#include "tests/support/frames.h"

namespace fabscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

const Endpoint kSender = endpoint("10.0.0.1", 41000);
const Endpoint kReceiver = endpoint("10.0.0.2", 20400);

TEST(RxdTracking, RoundTripsComeOnlyFromPacketsSentOnce) {
  Script script;
  script.play("RTS <CTS M0 +3 <a1 M1 +1 M1 <a2");
  EXPECT_EQ(script.messages[3].line, "ACK 1, rtt 3.01 ms, in flight 0/128");
  EXPECT_EQ(script.messages[5].line, "MSG seq 1 size 64, resend 1, in flight 1/128");
  EXPECT_EQ(script.messages[5].fields["original"], "packet 5");
  EXPECT_EQ(script.messages[6].line, "ACK 2, done in 1.02 ms, in flight 0/128");
}

TEST(RxdTracking, OperationsEndWithTheAckOfTheirLastPacket) {
  Script script;
  script.play("RTS <CTS M0/3 <a1 D1 d2 +2 <a3 R3/2 <a4 <r0-1 +1 a2 R4/1 M5/3 <a5-6");
  ASSERT_EQ(script.operations.size(), 2);
  EXPECT_EQ(script.operations[0].size, 4200);
  EXPECT_EQ(*script.operations[0].end - script.operations[0].start.time, 2040us);
  EXPECT_EQ(script.operations[1].kind, "READ_REQ");
  EXPECT_EQ(script.operations[1].flow, script.operations[0].flow);
  std::vector<std::string> open;
  for (const OpenOperation& entry : script.summary().open_operations) open.push_back(entry.operation.detail);
  EXPECT_THAT(open, ElementsAre("no reply to seq 4", "seq 5"));
}

TEST(RxdTracking, ANumberIsRepeatedOnlyIfItWasSeenBefore) {
  Script script;
  script.play("M20 <a21 M10-20 M12");
  EXPECT_EQ(script.figure(Script::kA, "repeated"), "2");
  EXPECT_EQ(script.figure(Script::kA, "acked"), "21");
  EXPECT_EQ(script.figure(Script::kB, "acked"), "-");
}

TEST(RxdTracking, OneDirectionAloneLeavesTheRestUnknown) {
  Script script;
  script.play("RTS M0-20000 +1000").finish();
  EXPECT_THAT(script.summary().findings, IsEmpty());
  EXPECT_THAT(script.summary().open_operations, IsEmpty());
  EXPECT_EQ(script.figure(Script::kA, "in_flight"), "-");
}

TEST(RxdTracking, AFullTableIsAFinding) {
  Script script;
  EXPECT_THAT(script.play(fmt::format("RTS <CTS M1-{}", rxd::limit.operations.cap)).alarms(), IsEmpty());
  EXPECT_THAT(script.play("M9000").finding("capture.limit_reached")->evidence,
              HasSubstr("open RXD operations"));
}

TEST(RxdRecognition, HeldPacketsCountOnceTheFlowIsConfirmed) {
  Script script;
  EXPECT_THAT(script.play("M7 M9").types("rxd"), IsEmpty());
  EXPECT_THAT(script.play("<a8").types("rxd"), ElementsAre(Pair("ACK", 1), Pair("MSG", 2)));
  EXPECT_EQ(script.messages[0].packet.record(), 1);
}

TEST(RxdRecognition, LookAlikesAreLeftAlone) {
  Scenario scenario;
  std::mt19937 random(1);
  for (int index = 0; index < 5000; ++index) {
    Buffer noise(16 + random() % 100);
    for (std::uint8_t& byte : noise) byte = static_cast<std::uint8_t>(random());
    noise[0] = 2;
    noise[1] %= 14;
    scenario.feed(udp_frame(kSender, kReceiver, noise));
    scenario.feed(udp_frame(kReceiver, kSender, from_hex("0200 2000") + Buffer(40)));
    scenario.wait(10ms);
  }
  EXPECT_THAT(scenario.finish().summary().protocols, IsEmpty());
  EXPECT_THAT(scenario.summary().verdict, HasSubstr("Nothing recognised"));
}

TEST(RxdMalformed, IsAFindingAndTheRunGoesOn) {
  Script script;
  script.play("RTS <CTS")
      .feed(udp_frame(kSender, kReceiver, from_hex("020b 0000 01000000 0100000000000000")));
  EXPECT_THAT(script.play("M0 <a1").alarms(), ElementsAre("rxd.malformed"));
  EXPECT_TRUE(script.messages[2].marks.malformed);
  EXPECT_EQ(script.figure(Script::kA, "acked"), "1");
}

}  // namespace
}  // namespace fabscope::test
