#include "dissectors/net/checksum.h"

#include "dissectors/core/model/cursor.h"

namespace fabscope::net {
namespace {

constexpr std::uint8_t kTcpNumber = 6, kUdpNumber = 17;

std::uint16_t fold(std::uint64_t sum) {
  while (sum > 0xffff) sum = (sum & 0xffff) + (sum >> 16);
  return static_cast<std::uint16_t>(sum);
}

std::uint64_t sum_of(const Endpoint& host) { return std::uint64_t{fold(host.high)} + fold(host.low); }

std::uint64_t sum_of(Bytes bytes) {
  Cursor in(Payload::whole(bytes), ByteOrder::big);
  std::uint64_t sum = 0;
  while (in.has(4)) sum += in.u32();
  for (int shift = 24; in.has(1); shift -= 8) sum += std::uint64_t{in.u8()} << shift;
  return sum;
}

enum class ChecksumField : std::uint8_t { absent, offloaded, right, wrong };

ChecksumField verify(const Endpoint& src, const Endpoint& dst, std::uint8_t protocol, Bytes header,
                     Payload payload) {
  Cursor in(Payload::whole(header), ByteOrder::big);
  in.skip(protocol == kTcpNumber ? 16 : 6);
  const std::uint16_t field = in.u16();
  if (field == 0) return ChecksumField::absent;
  const std::uint64_t pseudo_header = sum_of(src) + sum_of(dst) + protocol;
  const std::size_t length = header.size() + payload.length;
  // For offload, Linux leaves the pseudo-header's sum there, and for segmentation some drivers take out the
  // length.
  if (field == fold(pseudo_header + length) || field == fold(pseudo_header)) return ChecksumField::offloaded;
  if (payload.cut()) return ChecksumField::absent;
  return fold(pseudo_header + length + sum_of(header) + sum_of(payload.captured)) == 0xffff
             ? ChecksumField::right
             : ChecksumField::wrong;
}

}  // namespace

Checksum verify_checksum(const Parsed& parsed) {
  const Datagram& datagram = parsed.datagram;
  const bool tcp = parsed.kind == Parsed::Kind::segment;
  if (!tcp && (parsed.kind != Parsed::Kind::datagram || datagram.carrier != Carrier::udp))
    return Checksum::unknown;
  if (tcp && parsed.header.size() < parsed.tcp.header_length) return Checksum::unknown;

  const ChecksumField inner =
      verify(datagram.src, datagram.dst, tcp ? kTcpNumber : kUdpNumber, parsed.header, datagram.payload);
  if (inner == ChecksumField::wrong) return Checksum::wrong;
  // A tunnel's checksum already counts on the inner one that offload will write.
  if (inner == ChecksumField::offloaded) return Checksum::unknown;
  if (parsed.tunnelled) {
    const UdpTunnel& outer = parsed.tunnel;
    const ChecksumField field = verify(outer.src, outer.dst, kUdpNumber, outer.header, outer.payload);
    if (field != ChecksumField::absent && field != ChecksumField::offloaded)
      return field == ChecksumField::right ? Checksum::right : Checksum::wrong_in_tunnel;
  }
  return inner == ChecksumField::right ? Checksum::right : Checksum::unknown;
}

}  // namespace fabscope::net
