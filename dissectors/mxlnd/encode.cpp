#include "dissectors/mxlnd/encode.h"

#include "dissectors/lnet/encode.h"
#include "dissectors/mxlnd/checksum.h"

namespace fabscope::mxlnd {

void encode(const Packet& packet, Buffer& buffer) {
  constexpr std::size_t kLengthOffset = 8;
  const Type type = packet.match.type;
  const std::size_t start = buffer.size();
  ByteWriter out(buffer, packet.order);
  if (!packet.match.has_header()) {
    out.bytes(packet.payload.captured);
    return;
  }

  out.u32(kMagic).u16(packet.version).u8(static_cast<std::uint8_t>(type)).u8(packet.credits).zeros(8);
  out.u64(packet.src.bits).u64(packet.src_stamp).u64(packet.dst.bits).u64(packet.dst_stamp);
  if (packet.version < 3) out.u64(packet.match.cookie);
  if (is_handshake(type)) out.u32(packet.queue_depth).u32(packet.eager_size);
  if (type == Type::put_ack) out.u64(packet.match.cookie).u64(packet.data_cookie);
  if (type == Type::eager) {
    lnet::Header header = packet.lnet;
    header.payload_length = static_cast<std::uint32_t>(packet.payload.length);
    lnet::encode(header, buffer);
    out.bytes(packet.payload.captured);
  } else if (has_lnet_header(type)) {
    lnet::encode(packet.lnet, buffer);
    out.u64(packet.match.cookie);
  }

  out.patch(start + kLengthOffset, static_cast<std::uint32_t>(buffer.size() - start));
  if (packet.checksum == Checksum::none) return;
  out.patch(start + kChecksumOffset,
            checksum_of(Bytes(buffer).subspan(start), packet.checksum != Checksum::unsigned_char));
}

}  // namespace fabscope::mxlnd
