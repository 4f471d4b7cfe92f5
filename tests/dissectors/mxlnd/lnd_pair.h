#pragma once

#include "dissectors/mxlnd/wire.h"
#include "tests/dissectors/mxoe/mx_pair.h"

namespace fabscope::test {

/// Two MXLND nodes on an MxPair. They follow no protocol rules: a test says what each sends.
class LndPair : public MxPair {
 public:
  static constexpr std::array kNids{"10.0.0.1@mx", "10.0.0.2@mx"};

  using MxPair::MxPair;

  /// From one node to the other, as `nodes` describes them.
  mxlnd::Packet packet(Side from, mxlnd::Type type, std::uint8_t credits = 0, std::uint64_t cookie = 1) const;
  static Buffer bytes_of(const mxlnd::Packet& packet);
  Frames frames_of(Side from, const mxlnd::Packet& packet) {
    return message(from, packet.match.bits(), bytes_of(packet));
  }
  /// Feeds it to the analyzer, with everything from the other side acknowledged.
  void send(Side from, const mxlnd::Packet& packet);
  void send(Side from, mxlnd::Type type, std::uint8_t credits = 0, std::uint64_t cookie = 1) {
    send(from, packet(from, type, credits, cookie));
  }
  /// `count` EAGERs that return no credits, and MX's acknowledgement.
  void spend(Side from, int count);
  /// Up to a CONN_REQ that MX has acknowledged.
  void send_conn_req();
  void handshake();
  void set_both(std::uint16_t version, std::uint32_t depth);
  std::string credits(Side side) const { return figure(kNids[side], "credits"); }

  /// The header fields that are the same in all of a node's messages.
  std::array<mxlnd::Packet, 2> nodes{mxlnd::Packet{.src = mxlnd::Nid::mx(0x0a000001), .src_stamp = 0x1f0},
                                     mxlnd::Packet{.src = mxlnd::Nid::mx(0x0a000002), .src_stamp = 0x2f0}};
};

}  // namespace fabscope::test
