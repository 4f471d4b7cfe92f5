#pragma once

#include <array>
#include <functional>

#include "dissectors/core/track/stream.h"
#include "tests/support/frames.h"
#include "tests/support/scenario.h"

namespace fabscope::test {

/// One TCP connection fed to a Scenario, with its sequence numbers kept. Side 0 dials.
class TcpTalk {
 public:
  static constexpr std::uint8_t kFin = 0x01, kSyn = 0x02, kRst = 0x04, kAck = 0x10;

  /// Without connect(), the capture begins in mid-stream.
  TcpTalk(std::function<void(Bytes)> feed, const Endpoint& dialer, const Endpoint& listener,
          std::uint32_t initial_seq = 1000);
  TcpTalk(Scenario& scenario, const Endpoint& dialer, const Endpoint& listener,
          std::uint32_t initial_seq = 1000)
      : TcpTalk([&scenario](Bytes frame) { scenario.feed(frame); }, dialer, listener, initial_seq) {}

  // These feed the scenario.
  TcpTalk& connect();
  TcpTalk& syn();
  /// Sends in segments of at most `segment_size`, then the other side acknowledges.
  TcpTalk& send(Side side, Bytes bytes, std::size_t segment_size = 1448);
  /// Acknowledges all that the other side has sent.
  TcpTalk& ack(Side side);
  /// FIN, acknowledged.
  TcpTalk& close(Side side);
  TcpTalk& reset(Side side);

  // These only build a frame, for the test to feed late, twice or never.
  /// The side's next segment, which acknowledges only what ack() did.
  Buffer segment(Side side, Bytes bytes, std::uint8_t flags = kAck);
  /// A segment at `offset` from the side's first byte. It moves nothing on.
  Buffer segment_at(Side side, std::uint32_t offset, Bytes bytes, std::uint8_t flags = kAck) const;
  Buffer syn_frame() const;
  Buffer keepalive(Side side) const;

 private:
  std::function<void(Bytes)> feed_;
  std::array<Endpoint, 2> ends_;
  std::array<std::uint32_t, 2> first_;  // the number of each side's first byte
  std::array<std::uint32_t, 2> sent_{};
  std::array<std::uint32_t, 2> acknowledged_{};
};

}  // namespace fabscope::test
