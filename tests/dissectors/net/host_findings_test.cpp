// The `net` findings about ARP, MAC addresses and checksums, with their near misses.
#include <gmock/gmock.h>

#include "tests/support/tcp_talk.h"

namespace fabscope::test {
namespace {

class HostFindings : public testing::Test, public Scenario {
 protected:
  static constexpr std::uint64_t kEveryone = 0xffffffffffff, kMacA = 0xa, kMacB = 0xb, kOtherMac = 0xc;

  void arp(std::uint16_t operation, const Endpoint& sender, std::uint64_t mac, const Endpoint& target) {
    Buffer bytes = from_hex("0001 0800 06 04");
    ByteWriter out(bytes, ByteOrder::big);
    out.u16(operation)
        .u16(0)
        .u32(static_cast<std::uint32_t>(mac))
        .u32(static_cast<std::uint32_t>(sender.low));
    out.zeros(6).u32(static_cast<std::uint32_t>(target.low));
    feed(ethernet(0x0806, bytes, mac, operation == 1 ? kEveryone : kMacA));
  }
  void ask(int requests, Duration gap = 1s) {
    for (; requests > 0; --requests, wait(gap)) arp(1, a, kMacA, b);
  }
  void answer(std::uint64_t mac) { arp(2, b, mac, a); }
  void send_from_b(std::uint64_t mac) { feed(ethernet(0x0800, ip(b, a, 17, udp(b, a, Buffer(8))), mac)); }
  void refuse_from_b(std::uint64_t mac) {
    const Buffer frame = unreachable_frame(b, a, 3, udp_frame(a, b, Buffer(8)));
    feed(ethernet(0x0800, Bytes(frame).subspan(14), mac));
  }

  enum class Sum { right, offloaded, wrong };
  static Buffer with_checksum(Buffer frame, Sum kind) {
    constexpr std::size_t kAddressesAt = 26, kTcpAt = 34, kFieldAt = 50;
    std::size_t sum = 6 + frame.size() - kTcpAt;
    for (std::size_t at = kAddressesAt; at < (kind == Sum::offloaded ? kTcpAt : frame.size()); ++at) {
      sum += std::size_t{frame[at]} << (at % 2 == 0 ? 8 : 0);
    }
    sum %= 0xffff;
    ByteWriter(frame, ByteOrder::big)
        .patch(kFieldAt, static_cast<std::uint16_t>(kind == Sum::offloaded ? sum
                                                    : kind == Sum::right   ? ~sum
                                                                           : ~sum ^ 1));
    return frame;
  }
  /// A connection that begins with checksums of one kind, and then resends a segment with the other.
  void resend(Sum first, Sum later, int resends = 7) {
    TcpTalk link([&](Bytes frame) { feed(with_checksum({frame.begin(), frame.end()}, first)); }, a, b);
    link.connect().send(0, as_bytes("hello"));
    const Buffer frame = with_checksum(link.segment(0, as_bytes("world")), later);
    for (int round = 0; round < resends; wait(200ms * (1 << round++))) feed(frame);
  }

  const Endpoint a = endpoint("10.0.0.1", 40000);
  const Endpoint b = endpoint("10.0.0.2", 5000);
};

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST_F(HostFindings, ArpIsUnansweredFromItsSecondRound) {
  ask(3);
  wait(20s);
  EXPECT_THAT(alarms(), IsEmpty());
  ask(3);
  EXPECT_THAT(alarms(), ElementsAre("net.host_unreachable"));
  EXPECT_THAT(summary().verdict, HasSubstr("10.0.0.1 has waited 26.0 s for 10.0.0.2 to answer ARP"));
  answer(kMacB);
  EXPECT_EQ(finding("net.host_unreachable")->severity, Severity::warning);
  EXPECT_FALSE(finding("net.host_unreachable")->active);
}

TEST_F(HostFindings, RequestsThatAreAnsweredInOrOutOfSightAreNothing) {
  ask(20, 30s);
  for (int round = 0; round < 20; ++round) {
    ask(1);
    answer(kMacB);
  }
  for (int round = 0; round < 20; ++round, wait(1s)) arp(1, b, kMacB, b);
  EXPECT_THAT(finish().summary().findings, IsEmpty());
}

TEST_F(HostFindings, ABystandersBroadcastsAreOnlyANote) {
  feed(udp_frame(endpoint("10.0.0.7", 1), endpoint("10.0.0.8", 2), Buffer(8)));
  ask(20);
  EXPECT_THAT(alarms(), IsEmpty());
  EXPECT_TRUE(finding("net.host_unreachable"));
}

TEST_F(HostFindings, OneMacRefusingThePortThatTheOtherUsesIsAConflict) {
  for (int round = 0; round < 2; ++round) {
    EXPECT_THAT(alarms(), IsEmpty());
    send_from_b(kMacB);
    refuse_from_b(kOtherMac);
    send_from_b(kMacB);
  }
  EXPECT_THAT(alarms(), ElementsAre("net.address_conflict"));
  EXPECT_THAT(summary().verdict,
              HasSubstr("00:00:00:00:00:0c refuses port 5000, from which 00:00:00:00:00:0b sends"));
}

TEST_F(HostFindings, TwoAnswersToOneRequestAreAConflict) {
  arp(1, a, kMacA, b);
  answer(kMacB);
  answer(kMacB);
  EXPECT_THAT(alarms(), IsEmpty());
  answer(kOtherMac);
  EXPECT_THAT(alarms(), ElementsAre("net.address_conflict"));
}

TEST_F(HostFindings, ABondedPairIsOnlyANote) {
  refuse_from_b(kOtherMac);  // the process starts late
  for (int round = 0; round < 20; ++round, wait(1s)) {
    const std::uint64_t mac = round % 2 == 0 ? kMacB : kOtherMac;
    arp(1, a, kMacA, b);
    answer(mac);
    send_from_b(kMacB);
    send_from_b(kOtherMac);
  }
  EXPECT_THAT(alarms(), IsEmpty());
  EXPECT_TRUE(finding("net.address_conflict"));
}

TEST_F(HostFindings, WrongChecksumsExplainAWait) {
  resend(Sum::right, Sum::wrong);
  EXPECT_THAT(alarms(), ElementsAre("net.bad_checksum", "net.tcp_unanswered"));
}

TEST_F(HostFindings, WrongChecksumsWithNoWaitAreNothing) {
  resend(Sum::right, Sum::wrong, 3);
  EXPECT_THAT(summary().findings, IsEmpty());
}

TEST_F(HostFindings, OffloadedChecksumsExplainNothing) {
  resend(Sum::right, Sum::offloaded);
  EXPECT_THAT(alarms(), ElementsAre("net.tcp_unanswered"));
  EXPECT_FALSE(finding("net.bad_checksum"));
}

TEST_F(HostFindings, ASenderWhoseChecksumsAreAllWrongGetsOnlyANote) {
  resend(Sum::wrong, Sum::wrong);
  EXPECT_THAT(alarms(), ElementsAre("net.tcp_unanswered"));
  EXPECT_TRUE(finding("net.bad_checksum"));
}

}  // namespace
}  // namespace fabscope::test
