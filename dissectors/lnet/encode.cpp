#include "dissectors/lnet/encode.h"

namespace fabscope::lnet {

void encode(const Header& header, Buffer& buffer) {
  const std::size_t end = buffer.size() + kHeaderLength;
  ByteWriter out(buffer, ByteOrder::little);
  out.u64(header.dst.bits).u64(header.src.bits).u32(header.dst_pid).u32(header.src_pid);
  out.u32(static_cast<std::uint32_t>(header.type)).u32(header.payload_length);
  if (header.type != Type::hello) out.u64(header.handle.first).u64(header.handle.second);
  switch (header.type) {
    case Type::ack: out.u64(header.match_bits).u32(header.length); break;
    case Type::put:
      out.u64(header.match_bits).u64(header.hdr_data).u32(header.portal).u32(header.offset);
      break;
    case Type::get:
      out.u64(header.match_bits).u32(header.portal).u32(header.offset).u32(header.length);
      break;
    case Type::reply: break;
    case Type::hello: out.u64(header.hdr_data).u32(header.length); break;
  }
  buffer.resize(end);
}

void encode(const PingReply& reply, Buffer& buffer) {
  ByteWriter out(buffer, reply.order);
  out.u32(kPingMagic)
      .u32(reply.version)
      .u32(reply.pid)
      .u32(static_cast<std::uint32_t>(reply.interfaces.size()));
  for (const Nid nid : reply.interfaces) out.u64(nid.bits).zeros(reply.version == 1 ? 0 : 8);
}

}  // namespace fabscope::lnet
