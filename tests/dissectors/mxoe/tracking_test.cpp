#include <gmock/gmock.h>

#include "dissectors/mxoe/coverage.h"
#include "dissectors/mxoe/decode.h"
#include "dissectors/mxoe/encode.h"
#include "dissectors/mxoe/findings.h"
#include "tests/dissectors/mxoe/mx_pair.h"
#include "tests/support/frames.h"

namespace fabscope::test {
namespace {

using testing::HasSubstr;

TEST(MxoeWire, RecordedFramesSurviveDecodingAndEncoding) {
  std::set<std::string> kinds;
  for (const char* name : {"omx-pingpong-wirecompat.pcap.gz", "omx-build-mismatch.pcap", "omx-discovery.pcap",
                           "v2-cksum.pcap", "v3-server-restart.pcap"}) {
    Scenario recorded;
    recorded.feed_sample(std::string("mxlnd/") + name);
    for (Seen& seen : recorded.messages) {
      if (seen.protocol != "mxoe" || seen.line.starts_with("RAW")) continue;
      const mxoe::Packet packet = mxoe::decode(Payload::whole(seen.bytes));
      ASSERT_EQ(packet.defect, nullptr) << seen.line;
      Buffer again;
      mxoe::encode(packet, again);
      if (packet.type == mxoe::Type::host_reply) again.resize(seen.bytes.size());  // its padding is longer
      // The checksum field holds leftovers.
      if (mxoe::is_message(packet.type))
        std::fill_n(&seen.bytes[packet.type == mxoe::Type::medium ? 30 : 8], 2, 0);
      ASSERT_EQ(again, seen.bytes) << name << ": " << seen.line;
      kinds.emplace(mxoe::type_name(packet.type));
    }
  }
  EXPECT_EQ(kinds.size(), 13U);
}

TEST(MxoeWire, DiscoveryNamesTheHosts) {
  Scenario recorded;
  recorded.feed_sample("mxlnd/omx-discovery.pcap");
  const Table hosts = recorded.summary().protocols.at(0).tables.at(0);
  ASSERT_EQ(hosts.rows.size(), 3U);
  EXPECT_EQ(hosts.rows[1][0].text(), "02:4d:58:00:00:02");
  EXPECT_EQ(hosts.rows[1][1].text(), "node2:0");
  EXPECT_THAT(recorded.messages.front().fields["nic_id"], HasSubstr("024d580000"));
}

TEST(MxoeTracking, RecordedNumbersWrap) {
  Scenario recorded;
  recorded.feed_sample("mxlnd/omx-seqnum-wrap.pcap");
  EXPECT_TRUE(recorded.finish().summary().findings.empty());
  EXPECT_EQ(recorded.figure("02:4d:58:00:00:01/0", "sequence"), std::to_string(16200 + 403 - 16384));
  EXPECT_EQ(recorded.messages.at(804).fields["position"], "16602");
}

TEST(MxoeTracking, OtherApplicationsAreNeverCalledMxlnd) {
  MxPair mx;
  mx.connect();
  mx.show(mx.message(kA, 0xd000000000000000, {}));
  mx.show(mx.message(kA, 0x4000000000000001, from_hex("3031584d 0300 0400") + Buffer(48)));
  mx.show(mx.message(kA, 0xe000000000000001, from_hex("3031584d 0300 0100") + Buffer(48)));
  EXPECT_EQ(mx.finish().summary().protocols.size(), 1U);
}

TEST(MxoeTracking, ARendezvousIsAnOperationAndItsRepliesFindTheirFlow) {
  MxPair mx;
  mx.connect();
  mx.show({mx.rndv(kA, 0x99, 40'000), mx.pull(kA, 40'000)});
  Frames replies = mx.replies(kA, Buffer(40'000));
  std::ranges::reverse(replies);
  mx.show(replies);
  EXPECT_EQ(mx.messages.back().src, MxPair::kNames[kA]);
  EXPECT_THAT(mx.messages.back().line, HasSubstr("completes 40000 bytes"));
  mx.feed(mx.notify(kA, 40'000));
  ASSERT_EQ(mx.operations.size(), 1U);
  EXPECT_EQ(mx.operations[0].tag, 0x99U);
  EXPECT_EQ(mx.operations[0].size, 40'000U);
  EXPECT_EQ(*mx.operations[0].end - mx.operations[0].start.time, 120us);
  EXPECT_TRUE(mx.finish().summary().findings.empty());
}

TEST(MxoeTracking, APullWithAForeignMagicTakesTheLayoutThatNamesAnOpenWindow) {
  MxPair mx;
  mx.hosts[kB].build = mxoe::Build::compatible;
  mx.feed(mx.rndv(kA, 7, 30'000));
  mx.feed(
      mx.frame(kB, {.type = mxoe::Type::pull, .length = 30'000, .window = {0, 23}, .handle = 5, .magic = 6}));
  EXPECT_EQ(mx.messages.back().fields["build"], "compatible (2)");
  EXPECT_EQ(mx.messages.back().fields["request"], "packet 1");
}

TEST(MxoeTracking, HostOrderBuildsAreFound) {
  MxPair mx;
  for (MxPair::Host& host : mx.hosts) host.order = ByteOrder::little;
  mx.connect();
  for (const Side side : {kA, kB, kA}) {
    mx.show(mx.message(side, 0x1122334455667788, Buffer(side == kA ? 100 : 20'000)));
    EXPECT_EQ(mx.messages.back().fields["match"], "0x1122334455667788");
    mx.acknowledge(other(side));
  }
  EXPECT_TRUE(mx.finish().summary().findings.empty());
  EXPECT_EQ(mx.figure(MxPair::kNames[kA], "acked"), "3");
}

TEST(MxoeTracking, NumbersMayBeginAgainInTheSameSessions) {
  MxPair mx;
  mx.hosts[kA].next = mx.hosts[kB].expects = 12'000;
  for (int connection = 0; connection < 3; ++connection) {
    mx.connect();
    for (int count = 0; count < 3; ++count) mx.show(mx.message(kA));
    mx.acknowledge(kB);
    mx.hosts[kA].next = mx.hosts[kB].expects = 1;
  }
  EXPECT_TRUE(mx.finish().summary().findings.empty());
}

TEST(MxoeTracking, ACaptureOfOneDirectionShowsOnlyItsOwnHoles) {
  MxPair mx;
  for (int count = 0; count < 40; ++count) {
    mx.message(kB);
    mx.receive(kA);
    const Frames frames = mx.message(kA);
    if (count != 5) mx.show(frames);
    mx.wait(100ms);
  }
  EXPECT_EQ(mx.finish().alarms(), Ids{});
  EXPECT_EQ(mx.finding("capture.gap").value().count, 1U);
  EXPECT_EQ(mx.figure(MxPair::kNames[kA], "in_flight"), "-");
}

TEST(MxoeTracking, ACaptureBegunDuringAHangShowsTheWait) {
  MxPair mx;
  mx.resend({mx.message(kA)[0], mx.message(kA)[0]}, 5);
  EXPECT_THAT(mx.summary().verdict, HasSubstr("to acknowledge TINY seq 1 (packet 1, resent 4 times"));
  mx.wait(3s);
  EXPECT_FALSE(mx.finding("mxoe.receiver_stalled").value().active);
}

TEST(MxoeTracking, ACookedCaptureFindsTheDestinationByItsSession) {
  MxPair mx;
  const auto cooked = [&](const Buffer& frame) {
    const auto part = [&](long from, long to) { return Buffer(frame.begin() + from, frame.begin() + to); };
    mx.feed(from_hex("0000 0001 0006") + part(6, 12) + Buffer(2) + part(12, std::ssize(frame)),
            {.link = LinkType::linux_sll});
  };
  for (const Buffer& frame : {mx.request(kA, 1), mx.reply(kB), mx.request(kB, 1), mx.reply(kA),
                              mx.rndv(kA, 7, 100), mx.pull(kA, 100), mx.replies(kA, Buffer(100))[0]}) {
    cooked(frame);
  }
  EXPECT_EQ(mx.messages.back().dst, MxPair::kNames[kB]);
  cooked(mx.notify(kA, 100));
  EXPECT_EQ(mx.operations.size(), 1U);
  EXPECT_TRUE(mx.finish().summary().findings.empty());
}

TEST(MxoeLimits, AFloodOfEndpointsDoesNotEvictAWait) {
  MxPair mx({}, {}, {});
  mx.resend(mx.message(kA), 4);
  for (std::size_t count = 0; count <= mxoe::limit.conversations.cap; ++count) {
    mx.hosts[kA].mac += 2;
    mx.show(mx.message(kA));
  }
  EXPECT_TRUE(mx.finding("capture.limit_reached"));
  EXPECT_TRUE(mx.finding("mxoe.receiver_stalled").value().active);
}

TEST(MxoeLimits, EndlessHolesAreSkipped) {
  MxPair mx({}, {}, {});
  mx.connect();
  for (std::size_t count = 0; count < 2 * mxoe::limit.held.cap; ++count) {
    mx.message(kA);
    mx.show(mx.message(kA));
  }
  EXPECT_THAT(mx.evidence("capture.limit_reached"), HasSubstr("held behind a hole"));
}

TEST(MxoeCoverage, CountsEachByteOnce) {
  mxoe::Coverage coverage;
  EXPECT_EQ(coverage.add(10, 20), 10U);
  EXPECT_EQ(coverage.add(30, 40), 10U);
  EXPECT_EQ(coverage.add(12, 18), 0U);
  EXPECT_EQ(coverage.add(0, 10), 10U);
  EXPECT_EQ(coverage.runs(), 2U);
  EXPECT_EQ(coverage.add(15, 45), 15U);
  EXPECT_EQ(coverage.runs(), 1U);
  EXPECT_EQ(coverage.bytes(), 45U);
}

}  // namespace
}  // namespace fabscope::test
