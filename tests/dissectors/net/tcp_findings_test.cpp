// Each `net` finding about TCP, on traffic that no protocol knows, with its near misses.
#include <gmock/gmock.h>

#include "tests/support/tcp_talk.h"

namespace fabscope::test {
namespace {

class TcpFindings : public testing::Test, public Scenario {
 protected:
  // Offsets in a frame of TcpTalk.
  static constexpr std::size_t kTtlAt = 22, kWindowAt = 48;

  TcpTalk dial(std::uint16_t from_port, std::uint16_t to_port = 5000) {
    return {*this, endpoint("10.0.0.1", from_port), endpoint("10.0.0.2", to_port)};
  }
  void established() { link.connect().send(0, as_bytes("hello")).send(1, as_bytes("hi")); }
  /// As Linux does: after 0.2 s, 0.4 s and so on.
  void back_off(const Buffer& frame, int resends) {
    feed(frame);
    for (int round = 0; round < resends; ++round) {
      wait(200ms * (1 << round));
      feed(frame);
    }
  }
  void advertise(std::uint8_t window) {
    Buffer frame = link.segment(1, {});
    frame[kWindowAt] = 0;
    frame[kWindowAt + 1] = window;
    feed(frame);
  }
  /// Sends `segments`, of which every `nth` is sent twice before it is acknowledged.
  void resend_every(int nth, int segments, bool needless) {
    for (int index = 0; index < segments; ++index) {
      const Buffer frame = link.segment(0, Buffer(100));
      feed(frame);
      if (index % nth == 0) {
        wait(200ms);
        feed(frame);
      }
      link.ack(1);
      if (needless && index % nth == 0) feed(duplicate_sack(frame));
    }
  }
  Buffer duplicate_sack(const Buffer& copy) {
    const Buffer ack = link.segment(1, {});
    Buffer segment(ack.begin() + 34, ack.end());
    segment[12] = 8 << 4;
    const Buffer left(copy.begin() + 38, copy.begin() + 42);
    const Buffer right(ack.begin() + 42, ack.begin() + 46);
    return ip_frame(endpoint("10.0.0.2"), endpoint("10.0.0.1"), 6,
                    segment + from_hex("0101 050a") + left + right);
  }
  Finding only_alarm(const std::string& id) {
    EXPECT_THAT(alarms(), testing::ElementsAre(id));
    return finding(id).value_or(Finding());
  }

  TcpTalk link = dial(40000);
};

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

TEST_F(TcpFindings, UnansweredBytesAreAWaitAndThenAnError) {
  established();
  back_off(link.segment(0, Buffer(100)), 6);
  EXPECT_EQ(only_alarm("net.tcp_unanswered").severity, Severity::error);
  EXPECT_THAT(summary().verdict,
              HasSubstr("10.0.0.1:40000 has waited 12.6 s for 10.0.0.2:5000 to acknowledge 100 bytes"));
  EXPECT_THAT(summary().advice, Not(HasSubstr("MTU")));
  link.ack(1);
  EXPECT_EQ(only_alarm("net.tcp_unanswered").severity, Severity::warning);
  EXPECT_FALSE(finding("net.tcp_unanswered")->active);
}

TEST_F(TcpFindings, AFewResendsAnIdleConnectionAndAMissedAckAreNothing) {
  established();
  back_off(link.segment(0, Buffer(100)), 3);
  link.ack(1);
  for (int round = 0; round < 5; ++round) {
    wait(75s);
    feed(link.keepalive(0));
    link.ack(1);
  }
  feed(link.segment(0, Buffer(100)));  // whose ACK the capture misses
  wait(600s);
  back_off(link.segment(0, Buffer(100)), 1);
  wait(600s);
  EXPECT_THAT(finish().summary().findings, IsEmpty());
}

TEST_F(TcpFindings, OneResendAfterALongTimeoutIsEnoughInALateCapture) {
  const Buffer frame = link.segment(0, Buffer(100));
  feed(frame);
  wait(27s);
  EXPECT_THAT(alarms(), IsEmpty());
  feed(frame);
  EXPECT_TRUE(only_alarm("net.tcp_unanswered").active);
}

TEST_F(TcpFindings, WithOneDirectionInViewNewBytesEndTheWait) {
  back_off(link.segment(0, Buffer(100)), 5);
  feed(link.segment(0, Buffer(100)));
  EXPECT_FALSE(only_alarm("net.tcp_unanswered").active);
}

TEST_F(TcpFindings, UnansweredKeepalivesAreAWait) {
  established();
  for (int round = 0; round < 3; ++round, wait(10s)) {
    EXPECT_THAT(alarms(), IsEmpty());
    feed(link.keepalive(0));
  }
  EXPECT_THAT(only_alarm("net.tcp_unanswered").evidence, HasSubstr("to answer a keepalive"));
}

TEST_F(TcpFindings, ALongSegmentThatAloneFailsPointsAtTheMtu) {
  established();
  back_off(link.segment(0, Buffer(1448)), 5);
  EXPECT_THAT(only_alarm("net.tcp_unanswered").advice, HasSubstr("MTU"));
}

TEST_F(TcpFindings, ALongSegmentAfterOthersAsLongDoesNot) {
  established();
  link.send(0, Buffer(1448));
  back_off(link.segment(0, Buffer(1448)), 5);
  EXPECT_THAT(only_alarm("net.tcp_unanswered").advice, Not(HasSubstr("MTU")));
}

TEST_F(TcpFindings, AtTheReceiverTheNarrowMtuIsAHoleThatStays) {
  established();
  link.segment(0, Buffer(1448));
  feed(link.segment(0, Buffer(60)));
  feed(link.segment(1, {}));
  wait(2s);
  EXPECT_THAT(alarms(), IsEmpty());
  wait(1s);
  EXPECT_THAT(only_alarm("net.tcp_unanswered").advice, HasSubstr("MTU"));
}

TEST_F(TcpFindings, ResendsOfAcknowledgedBytesPointAtTheWayBack) {
  established();
  const Buffer frame = link.segment(0, Buffer(100));
  for (int round = 0; round < 6; ++round) {
    feed(frame);
    link.ack(1);
    wait(200ms * (1 << round));
  }
  EXPECT_THAT(only_alarm("net.tcp_unanswered").advice, HasSubstr("from 10.0.0.2 back to 10.0.0.1"));
}

TEST_F(TcpFindings, AZeroWindowIsAWaitOnlyIfItLasts) {
  established();
  for (int round = 0; round < 10; ++round) {
    advertise(0);
    wait(200ms);
    feed(link.keepalive(0));
    advertise(0);
    wait(1s);
    advertise(100);
  }
  EXPECT_THAT(alarms(), IsEmpty());
  advertise(0);
  wait(200ms);
  feed(link.keepalive(0));
  advertise(0);
  wait(3s);
  EXPECT_THAT(only_alarm("net.tcp_zero_window").evidence,
              HasSubstr("10.0.0.1:40000 has waited 3.20 s for 10.0.0.2:5000"));
  advertise(100);
  EXPECT_FALSE(finding("net.tcp_zero_window")->active);
}

TEST_F(TcpFindings, ALateCaptureNeedsOnlyTheAnswerToOneProbe) {
  feed(link.keepalive(0));
  advertise(0);
  wait(3s);
  EXPECT_TRUE(only_alarm("net.tcp_zero_window").active);
}

TEST_F(TcpFindings, ManyNeededResendsAreLoss) {
  established();
  resend_every(30, 600, false);
  finish();
  EXPECT_THAT(only_alarm("net.tcp_loss").evidence,
              HasSubstr("from 10.0.0.1:40000 to 10.0.0.2:5000 were lost"));
}

TEST_F(TcpFindings, NeedlessResendsAreNotLoss) {
  established();
  resend_every(30, 600, true);
  EXPECT_THAT(finish().alarms(), IsEmpty());
}

TEST_F(TcpFindings, AFewLossesAreNotLoss) {
  established();
  resend_every(100, 600, false);
  EXPECT_THAT(finish().alarms(), IsEmpty());
}

TEST_F(TcpFindings, ADialIsUnansweredAfterSeconds) {
  for (const Duration gap : {1s, 2s, 4s}) {
    link.syn();
    EXPECT_THAT(alarms(), IsEmpty());
    wait(gap);
  }
  link.syn();
  EXPECT_THAT(only_alarm("net.connect_unanswered").evidence,
              HasSubstr("10.0.0.1 has waited 7.00 s for 10.0.0.2:5000"));
}

TEST_F(TcpFindings, RefusedDialsAreOneWaitUntilALateListenerAccepts) {
  for (std::uint16_t port = 1; port <= 7; ++port, wait(2s)) dial(port).syn().reset(1);
  EXPECT_EQ(only_alarm("net.connect_refused").count, 1);
  link.connect();
  EXPECT_THAT(finish().alarms(), IsEmpty());
  EXPECT_TRUE(finding("net.connect_refused"));
}

TEST_F(TcpFindings, OneRefusalIsANoteThatAnOtherwiseEmptyCaptureLeadsWith) {
  link.syn().reset(1);
  EXPECT_THAT(finish().alarms(), IsEmpty());
  EXPECT_THAT(summary().verdict,
              HasSubstr("10.0.0.1 dialled 10.0.0.2:5000 in vain (packet 1, refused once with RST)"));
  EXPECT_THAT(summary().verdict, Not(HasSubstr("RDMA")));
}

TEST_F(TcpFindings, APortScanIsNoAlarmEvenPastTheCaps) {
  for (const char* target : {"10.0.0.2", "10.0.0.3"}) {
    for (std::uint16_t port = 1; port < 60'000; ++port) {
      TcpTalk probe(*this, endpoint("10.0.0.1", 40000), endpoint(target, port));
      port % 100 == 0 ? probe.syn().reset(1) : probe.syn();
    }
  }
  wait(60s);
  EXPECT_THAT(finish().alarms(), IsEmpty());
  EXPECT_TRUE(finding("capture.limit_reached"));
}

TEST_F(TcpFindings, AResetFromAnotherDistanceCameFromThePath) {
  const auto reset_with = [this](std::uint16_t port, std::uint8_t ttl) {
    TcpTalk talk = dial(port);
    talk.connect().send(0, as_bytes("hello"));
    Buffer frame = talk.segment(1, {}, TcpTalk::kRst);
    frame[kTtlAt] = ttl;
    feed(frame);
  };
  reset_with(1, 64);
  reset_with(2, 255);  // as near, from another starting value
  EXPECT_THAT(alarms(), IsEmpty());
  reset_with(3, 62);
  EXPECT_THAT(only_alarm("net.reset_on_path").evidence, HasSubstr("in the name of 10.0.0.2:5000"));
}

}  // namespace
}  // namespace fabscope::test
