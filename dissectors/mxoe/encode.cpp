#include "dissectors/mxoe/encode.h"

namespace fabscope::mxoe {
namespace {

constexpr std::uint8_t kControlLength = 16;

std::uint16_t narrow(std::size_t value) { return static_cast<std::uint16_t>(value); }

ByteWriter& write_envelope(const Packet& packet, ByteWriter& out) {
  out.u16(packet.seq).u16(packet.ack);
  out.u32(static_cast<std::uint32_t>(packet.match >> 32)).u32(static_cast<std::uint32_t>(packet.match));
  return out.u32(packet.session);
}

void write_medium(const Packet& packet, ByteWriter& out) {
  if (packet.build == Build::compatible) {
    out.u16(narrow(packet.length)).zeros(2);
  } else {
    out.u32(packet.length);
  }
  write_envelope(packet, out).u16(narrow(packet.payload.length)).u8(packet.fragment).u8(packet.fragment_log2);
  out.zeros(4);
}

void write_pull(const Packet& packet, ByteWriter& out) {
  out.u32(packet.session).u32(packet.length);
  if (packet.build == Build::compatible) {
    out.u8(packet.window.id).u8(packet.window.use).u16(narrow(packet.offset));
    out.u32(packet.handle).u32(packet.magic).zeros(2).u16(narrow(packet.block_length));
  } else {
    out.u32(packet.window.id).u8(packet.window.use).zeros(3).u32(packet.offset);
    out.u32(packet.handle).u32(packet.magic).zeros(4).u32(packet.block_length);
  }
  out.u32(packet.frame_index);
}

void write_body(const Packet& packet, ByteWriter& out) {
  const auto reason = static_cast<std::uint8_t>(packet.nack);
  switch (packet.type) {
    case Type::tiny:
    case Type::small: write_envelope(packet, out.u16(narrow(packet.payload.length)).zeros(2)); return;
    case Type::medium: return write_medium(packet, out);
    case Type::rndv:
      write_envelope(packet, out.u16(8).zeros(2));
      out.u32(packet.length).u8(packet.window.id).u8(packet.window.use).u16(narrow(packet.offset));
      return;
    case Type::pull: return write_pull(packet, out);
    case Type::pull_reply:
      out.u8(packet.fragment).u16(narrow(packet.payload.length)).u32(packet.offset);
      out.u32(packet.handle).u32(packet.magic);
      return;
    case Type::notify:
      out.u32(packet.session).u32(packet.length).u8(packet.window.id).u8(packet.window.use).zeros(4);
      out.u16(packet.seq).u16(packet.ack);
      return;
    case Type::truc:
      out.u8(kControlLength).zeros(3).u32(packet.session).u8(packet.truc_type).zeros(1).u16(packet.ack);
      out.u32(packet.session).u32(packet.acknum).u16(packet.ack);
      return;
    case Type::connect:
      out.u8(kControlLength).zeros(5).u16(packet.peer_slot).zeros(4).u32(packet.session);
      out.u32(packet.is_reply ? packet.reply_session : packet.key).u16(packet.ack);
      out.u8(packet.is_reply ? 1 : 0).u8(packet.attempt).u8(packet.status);
      return;
    case Type::nack_lib:
      out.u8(packet.src_endpoint).zeros(1).u8(reason).zeros(5).u8(packet.dst_endpoint);
      out.u16(packet.peer_slot).u16(packet.seq);
      return;
    case Type::nack_mcp:
      out.u8(packet.src_endpoint).zeros(1).u8(reason).zeros(4).u32(packet.handle).u32(packet.magic);
      return;
    case Type::host_query:
    case Type::host_reply:
      out.u8(static_cast<std::uint8_t>(packet.payload.length)).u16(packet.peer_slot).zeros(4);
      out.u32(packet.magic).zeros(4);
      return;
    default: return;
  }
}

}  // namespace

void encode(const Packet& packet, Buffer& buffer, ByteOrder order) {
  constexpr std::size_t kShortestPayload = 46;
  const std::size_t start = buffer.size();
  ByteWriter out(buffer, order);
  out.u16(packet.peer_index).u8(static_cast<std::uint8_t>(packet.type));
  if (names_endpoints(packet.type) && packet.type != Type::nack_lib) {
    out.u8(packet.dst_endpoint).u8(packet.src_endpoint).zeros(1);
  }
  write_body(packet, out);
  out.bytes(packet.payload.captured);
  buffer.resize(std::max(buffer.size(), start + kShortestPayload));
}

}  // namespace fabscope::mxoe
