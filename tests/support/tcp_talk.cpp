#include "tests/support/tcp_talk.h"

#include <netinet/in.h>

namespace fabscope::test {

TcpTalk::TcpTalk(std::function<void(Bytes)> feed, const Endpoint& dialer, const Endpoint& listener,
                 std::uint32_t initial_seq)
    : feed_(std::move(feed)), ends_{dialer, listener}, first_{initial_seq + 1, 7 * initial_seq + 1} {}

Buffer TcpTalk::segment_at(Side side, std::uint32_t offset, Bytes bytes, std::uint8_t flags) const {
  const Endpoint& src = ends_[side];
  const Endpoint& dst = ends_[other(side)];
  const std::uint32_t ack = first_[other(side)] + acknowledged_[other(side)];
  return ip_frame(src, dst, IPPROTO_TCP, tcp(src, dst, first_[side] + offset, ack, flags, bytes));
}

Buffer TcpTalk::segment(Side side, Bytes bytes, std::uint8_t flags) {
  Buffer frame = segment_at(side, sent_[side], bytes, flags);
  sent_[side] += static_cast<std::uint32_t>(bytes.size()) + ((flags & kFin) != 0 ? 1 : 0);
  return frame;
}

Buffer TcpTalk::syn_frame() const { return segment_at(0, UINT32_MAX, {}, kSyn); }
Buffer TcpTalk::keepalive(Side side) const { return segment_at(side, sent_[side] - 1, {}); }

TcpTalk& TcpTalk::syn() {
  feed_(syn_frame());
  return *this;
}

TcpTalk& TcpTalk::connect() {
  syn();
  feed_(segment_at(1, UINT32_MAX, {}, kSyn | kAck));
  return ack(0);
}

TcpTalk& TcpTalk::send(Side side, Bytes bytes, std::size_t segment_size) {
  for (std::size_t at = 0; at < bytes.size(); at += segment_size) {
    feed_(segment(side, bytes.subspan(at, std::min(segment_size, bytes.size() - at))));
  }
  return ack(other(side));
}

TcpTalk& TcpTalk::ack(Side side) {
  acknowledged_[other(side)] = sent_[other(side)];
  feed_(segment(side, {}));
  return *this;
}

TcpTalk& TcpTalk::close(Side side) {
  feed_(segment(side, {}, kFin | kAck));
  return ack(other(side));
}

TcpTalk& TcpTalk::reset(Side side) {
  feed_(segment(side, {}, kRst | kAck));
  return *this;
}

}  // namespace fabscope::test
