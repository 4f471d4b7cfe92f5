#include "lnd_pair.h"

#include "dissectors/mxlnd/encode.h"

namespace fabscope::test {

mxlnd::Packet LndPair::packet(Side from, mxlnd::Type type, std::uint8_t credits, std::uint64_t cookie) const {
  mxlnd::Packet made = nodes[from];
  made.match = {type, 0, cookie};
  made.credits = credits;
  made.dst = nodes[other(from)].src;
  made.dst_stamp = type == mxlnd::Type::conn_req ? 0 : nodes[other(from)].src_stamp;
  made.data_cookie = type == mxlnd::Type::put_ack ? cookie + 100 : 0;
  made.lnet = {.dst = made.dst, .src = made.src, .payload_length = 40'000, .portal = 8};
  if (type == mxlnd::Type::get_req) {
    made.lnet.type = lnet::Type::get;
    std::swap(made.lnet.payload_length, made.lnet.length);
  }
  return made;
}

Buffer LndPair::bytes_of(const mxlnd::Packet& packet) {
  Buffer bytes;
  mxlnd::encode(packet, bytes);
  return bytes;
}

void LndPair::send(Side from, const mxlnd::Packet& packet) {
  receive(from);
  show(frames_of(from, packet));
}

void LndPair::spend(Side from, int count) {
  while (count-- > 0) send(from, mxlnd::Type::eager);
  acknowledge(other(from));
}

void LndPair::send_conn_req() {
  show({request(kA, mxlnd::kMagic), reply(kB)});
  send(kA, mxlnd::Type::conn_req);
  acknowledge(kB);
}

void LndPair::handshake() {
  receive(kA);
  receive(kB);
  send_conn_req();
  show({request(kB, mxlnd::kMagic), reply(kA)});
  send(kB, mxlnd::Type::conn_ack);
}

void LndPair::set_both(std::uint16_t version, std::uint32_t depth) {
  for (mxlnd::Packet& node : nodes) {
    node.version = version;
    node.queue_depth = depth;
  }
}

}  // namespace fabscope::test
