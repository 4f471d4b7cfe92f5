#include "dissectors/rxd/encode.h"

namespace fabscope::rxd {
namespace {

void write_operation_headers(const Packet& packet, ByteWriter& out) {
  const auto regions =
      static_cast<std::uint8_t>(is_message(packet.type) ? 0 : std::max<int>(packet.regions, 1));
  const auto write_sar = [&] {
    out.u64(packet.size).u64(packet.segments).u32(packet.tx_id).u8(regions).zeros(3);
  };
  if (packet.has_sar() && packet.version == 1) write_sar();
  if ((packet.flags & kTagHeader) != 0) out.u64(packet.tag);
  if ((packet.flags & kRemoteCqData) != 0) out.u64(packet.cq_data);
  if (packet.has_sar() && packet.version != 1) write_sar();
  for (int index = 0; index < regions; ++index) {
    out.u64(packet.region.address).u64(packet.region.length).u64(packet.region.key);
  }
  if (is_atomic(packet.type)) out.u32(packet.datatype).u32(packet.atomic_op);
}

}  // namespace

void encode(const Packet& packet, Buffer& buffer) {
  ByteWriter out(buffer, ByteOrder::little);
  out.u8(packet.version)
      .u8(static_cast<std::uint8_t>(packet.type))
      .u16(packet.flags)
      .u32(packet.peer)
      .u64(packet.seq);
  switch (packet.type) {
    case Type::rts: out.u64(packet.rts_id); break;
    case Type::cts: out.u64(packet.rts_id).u64(packet.cts_id); break;
    case Type::ack: out.zeros(4).u32(packet.window).zeros(8); break;
    case Type::data:
    case Type::data_read: out.u32(packet.tx_id).zeros(4).u64(packet.segment); break;
    default: write_operation_headers(packet, out);
  }
  out.bytes(packet.payload.captured);
}

Buffer encode_source(const Endpoint& source) {
  constexpr std::size_t kSourceLength = 64;
  const bool ipv6 = source.family == Family::ipv6;
  Buffer address;
  ByteWriter(address, ByteOrder::little).u16(ipv6 ? 10 : 2);
  ByteWriter out(address, ByteOrder::big);
  out.u16(static_cast<std::uint16_t>(source.port));
  if (ipv6) {
    out.zeros(4).u64(source.high).u64(source.low);
  } else {
    out.u32(static_cast<std::uint32_t>(source.low));
  }
  address.resize(kSourceLength);
  return address;
}

}  // namespace fabscope::rxd
