// Real traffic. The expected values are those that the recording programs and the packet filter logged.
#include <gmock/gmock.h>

#include "dissectors/rxd/decode.h"
#include "dissectors/rxd/encode.h"
#include "tests/support/scenario.h"

namespace fabscope::test {
namespace {

using testing::ElementsAre;
using testing::IsSupersetOf;
using testing::Pair;

const std::map<std::string, std::vector<std::string>> kFaultsOfSamples{
    {"acks-1.7.1", {}},
    {"allops-2.6", {}},
    {"any-sll2-1.17", {}},
    {"atomic-stale-numsegs-2.6", {"rxd.sequence_skip"}},
    {"bad-rma-key-2.6", {"rxd.access_refused"}},
    {"clean-2.6", {}},
    {"fetch-1.8", {}},
    {"fetch-crash-1.17", {"rxd.bad_fetch_segments"}},
    {"ipv4-fragments-1.17", {}},
    {"ipv6-fragments-2.6", {}},
    {"legacy-1.6", {}},
    {"loss-acks-1.17", {"rxd.ack_loss"}},
    {"loss-cts-1.17", {"rxd.cts_loss"}},
    {"loss-msg-1.8", {"rxd.loss"}},
    {"loss-retry-off-2.6", {"rxd.loss"}},
    {"midstream-1.17", {}},
    {"mismatch-v1-to-v2", {"rxd.rts_unanswered"}},
    {"mismatch-v2-to-v1", {"rxd.version_mismatch"}},
    {"mtu-blackhole-2.6", {"rxd.loss", "rxd.mtu_black_hole"}},
    {"peer-dead-2.6", {"rxd.dead_peer"}},
    {"restart-sender-2.6", {"rxd.sender_restart"}},
    {"rts-wildcard-source-2.6", {"rxd.bad_rts_source"}},
    {"sender-no-progress-2.6", {"rxd.sender_stalled"}},
    {"stall-receiver-1.17", {"rxd.receiver_stalled"}},
    {"unexpected-2.6", {"rxd.missing_window_acks"}},
};

TEST(RxdRecorded, EachSampleShowsItsFaultAndNoOther) {
  for (const auto& [name, faults] : kFaultsOfSamples) {
    Scenario scenario;
    scenario.feed_sample("rxd/" + name + ".pcap");
    EXPECT_EQ(scenario.finish().alarms(), faults) << name;
    EXPECT_FALSE(scenario.types("rxd").empty()) << name;
  }
}

TEST(RxdRecorded, DropsThatShareAWindowAreOneLoss) {
  Scenario scenario;
  scenario.feed_sample("rxd/loss-msg-1.8.pcap");
  EXPECT_EQ(scenario.finish().finding("rxd.loss")->count, 3);  // seq 5, 22 with 23, and 48
}

TEST(RxdRecorded, OperationsAreThoseThatTheProgramPosted) {
  Scenario scenario;
  scenario.feed_sample("rxd/allops-2.6.pcap");
  std::vector<std::uint64_t> sizes;
  for (const Operation& operation : scenario.operations) sizes.push_back(*operation.size);
  EXPECT_THAT(sizes,
              ElementsAre(0, 64, 64, 1456, 1457, 5000, 32, 3000, 16, 16, 100, 100, 1448, 1449, 40, 10000, 8,
                          64, 64, 6000, 4000, 300, 8000, 24, 64, 5000, 3000, 8, 16, 16, 2, 8, 12, 8, 16, 16));
  EXPECT_EQ(scenario.operations[15].tag, 0xfeedface00000001);
  EXPECT_THAT(
      scenario.messages[53].fields,
      IsSupersetOf({Pair("seq", "22"), Pair("cq_data", "0x0102030405060708"), Pair("num_segs", "7")}));
}

TEST(RxdRecorded, ACutPacketIsNeverMalformed) {
  Scenario whole;
  whole.feed_sample("rxd/allops-2.6.pcap");
  for (std::size_t snap_length = 58; snap_length < 200; snap_length += 3) {
    Scenario cut;
    cut.feed_sample("rxd/allops-2.6.pcap", snap_length);
    EXPECT_THAT(cut.finish().alarms(), ElementsAre()) << snap_length;
    EXPECT_EQ(cut.types("rxd"), whole.types("rxd")) << snap_length;
    EXPECT_TRUE(cut.finding("capture.snap_length"));
  }
}

TEST(RxdRecorded, TheEncoderGivesTheRealBytesButForStaleFields) {
  Scenario scenario;
  scenario.feed_sample("rxd/allops-2.6.pcap");
  std::size_t compared = 0;
  for (const Seen& seen : scenario.messages) {
    FieldTree tree;
    const rxd::Packet packet = rxd::decode(Payload::whole(seen.bytes), {}, &tree);
    if (packet.regions > 1) continue;
    Buffer expected = seen.bytes;
    for (const FieldNode& node : tree.nodes()) {
      if (node.field->name != "stale" && node.field->name != "rx_id") continue;
      std::ranges::fill(std::span(expected).subspan(node.place.offset, node.place.length), 0);
    }
    Buffer encoded;
    rxd::encode(packet, encoded);
    EXPECT_EQ(encoded, expected) << seen.line;
    ++compared;
  }
  EXPECT_GT(compared, 50U);
}

}  // namespace
}  // namespace fabscope::test
