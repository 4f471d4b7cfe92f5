// IPv4 (RFC 791), IPv6 (RFC 8200), UDP, TCP's header, and the ICMP errors that quote them (RFC 792, 4443).
// No checksum is verified: offload leaves them wrong in any capture taken on the sender.
#include "dissectors/net/unwrapper.h"

namespace fabscope::net {
namespace {

constexpr std::uint8_t kHopByHop = 0, kIcmp = 1, kIpInIp = 4, kTcp = 6, kUdp = 17, kIpv6InIp = 41,
                       kRouting = 43, kFragment = 44, kGre = 47, kIcmpv6 = 58, kDestinationOptions = 60;
constexpr std::size_t kUdpChecksumOffset = 6;
constexpr std::size_t kTcpChecksumOffset = 16;

/// The header's length wins over the frame's: less drops padding and an FCS, and more means that a mirror
/// port cut the frame. Segmentation offload leaves it 0.
Payload with_length(Payload rest, std::size_t claimed, bool given) {
  return given ? Payload{rest.first(claimed).captured, claimed} : rest;
}

std::optional<Unreachable::Reason> icmp_reason(Family family, std::uint8_t type, std::uint8_t code) {
  using enum Unreachable::Reason;
  if (family == Family::ipv4) {
    if (type != 3) return std::nullopt;
    if (code == 2 || code == 3) return port;
    if (code == 4) return too_big;
    return code == 9 || code == 10 || code == 13 ? prohibited : host;
  }
  if (type == 2) return too_big;
  if (type != 1) return std::nullopt;
  if (code == 4) return port;
  return code == 1 || code == 5 || code == 6 ? prohibited : host;
}

}  // namespace

[[gnu::always_inline]] inline std::optional<Unwrapper::IpPacket> Unwrapper::read_ipv6(const Payload& data,
                                                                                      Endpoint& src,
                                                                                      Endpoint& dst) {
  Cursor header(data, ByteOrder::big);
  IpPacket packet;
  header.skip(4);
  const std::uint16_t length = header.u16();
  packet.protocol = header.u8();
  header.skip(1);
  src = {header.u64(), header.u64(), 0, Family::ipv6};
  dst = {header.u64(), header.u64(), 0, Family::ipv6};
  if (!header.ok()) return std::nullopt;

  Cursor in(with_length(header.rest(), length, length != 0), ByteOrder::big);
  while (in.ok() && (packet.protocol == kHopByHop || packet.protocol == kRouting ||
                     packet.protocol == kDestinationOptions)) {
    packet.protocol = in.u8();
    in.skip(6 + 8 * std::size_t{in.u8()});
  }
  if (packet.protocol == kFragment) {
    packet.protocol = in.u8();
    in.skip(1);
    const std::uint16_t fragment = in.u16();
    packet.fragment_offset = fragment & 0xfff8U;
    packet.more_fragments = (fragment & 1) != 0;
    packet.id = in.u32();
  }
  if (!in.ok()) return std::nullopt;
  packet.payload = in.rest();
  return packet;
}

[[gnu::always_inline]] inline std::optional<Unwrapper::IpPacket> Unwrapper::read_ip(const Payload& data,
                                                                                    Endpoint& src,
                                                                                    Endpoint& dst) {
  Cursor in(data, ByteOrder::big);
  if (!in.has(20)) return std::nullopt;
  const std::uint8_t first = in.u8();
  if (first >> 4 == 6) return read_ipv6(data, src, dst);
  const std::size_t header = 4 * (first & 15U);
  in.skip(1);
  const std::uint16_t length = in.u16();
  if (first >> 4 != 4 || header < 20 || (length != 0 && length < header)) return std::nullopt;
  IpPacket packet;
  packet.id = in.u16();
  const std::uint16_t fragment = in.u16();
  packet.fragment_offset = 8 * (fragment & 0x1fffU);
  packet.more_fragments = (fragment & 0x2000) != 0;
  in.skip(1);
  packet.protocol = in.u8();
  in.skip(2);
  src = {.low = in.u32(), .family = Family::ipv4};
  dst = {.low = in.u32(), .family = Family::ipv4};
  packet.payload = with_length(data.from(header), length - header, length != 0);
  return packet;
}

[[gnu::always_inline]] inline void Unwrapper::udp(const Payload& data) {
  Cursor in(data, ByteOrder::big);
  if (!in.has(8)) return;
  datagram_.src.port = in.u16();
  datagram_.dst.port = in.u16();
  const std::size_t length = in.u16();
  in.skip(2);
  if (length != 0 && (length < 8 || length > data.length)) return;
  const Payload payload = with_length(in.rest(), length - 8, length != 0);
  const std::uint32_t port = datagram_.dst.port;
  if ((port == kVxlanPort || port == kLinuxVxlanPort || port == kGenevePort) && udp_tunnel(payload)) return;
  if (is_duplicate(data, kUdpChecksumOffset)) return;
  if (port == kRocePort && base_transport(payload)) return;
  deliver(Carrier::udp, payload);
}

[[gnu::always_inline]] inline void Unwrapper::transport(std::uint8_t protocol, const Payload& data) {
  if (protocol == kUdp) [[likely]] {
    return udp(data);
  }
  const Payload copy = data;  // so that `data` has no address, and stays in registers on the way to udp()
  switch (protocol) {
    case kTcp: return tcp(copy);
    case kGre: return gre(copy);
    case kIpInIp:
    case kIpv6InIp:
      if (enter(datagram_.src.fold())) ip(copy);
      return;
    default:
      if (is_duplicate(copy)) return;
      if (protocol == kIcmp || protocol == kIcmpv6) icmp(copy);
  }
}

void Unwrapper::ip(const Payload& data) {
  std::optional<IpPacket> packet = read_ip(data, datagram_.src, datagram_.dst);
  if (!packet) return;
  ip_id_ = packet->id;
  if (packet->more_fragments || packet->fragment_offset != 0) [[unlikely]] {
    const std::optional<Payload> whole = reassemble(*packet);
    if (!whole) return;
    packet->payload = *whole;
  }
  transport(packet->protocol, packet->payload);
}

std::optional<Payload> Unwrapper::reassemble(IpPacket packet) {
  locate(packet.payload);
  ip_id_ += static_cast<std::uint32_t>(packet.fragment_offset) << 16;  // equal filler must not look repeated
  if (is_duplicate(packet.payload)) return std::nullopt;
  // A fragment inside a reassembled tunnel packet lies in the buffer that add() is about to reuse.
  Buffer copy;
  if (reassembled_) {
    copy.assign(packet.payload.captured.begin(), packet.payload.captured.end());
    packet.payload.captured = copy;
  }
  const auto whole =
      fragments_.add({datagram_.src, datagram_.dst, packet.id, packet.protocol, packet.fragment_offset,
                      packet.more_fragments, packet.payload, datagram_.extents, datagram_.packet});
  if (!whole) return std::nullopt;
  base_ = whole->data.captured.data();
  reassembled_ = whole->extents;
  return whole->data;
}

void Unwrapper::tcp(const Payload& data) {
  Cursor in(data, ByteOrder::big);
  if (!in.has(16)) return;
  datagram_.src.port = in.u16();
  datagram_.dst.port = in.u16();
  const std::uint32_t seq = in.u32();
  const std::uint32_t ack = in.u32();
  const std::size_t header = 4 * static_cast<std::size_t>(in.u8() >> 4);
  const std::uint8_t flags = in.u8();
  const std::uint16_t window = in.u16();
  if (header < 20 || header > data.length || is_duplicate(data, kTcpChecksumOffset)) return;
  datagram_.carrier = Carrier::tcp;
  locate(data.from(header));
  receiver_.on_segment({datagram_, seq, ack, window, flags});
}

void Unwrapper::icmp(Payload data) {
  Cursor in(data, ByteOrder::big);
  const std::uint8_t type = in.u8();
  const std::uint8_t code = in.u8();
  in.skip(2);
  Unreachable error;
  error.mtu = in.u32();
  error.packet = datagram_.packet;
  error.reporter = datagram_.src;
  const auto reason = icmp_reason(datagram_.src.family, type, code);
  const auto quoted = read_ip(in.rest(), error.src, error.dst);
  if (!reason || !quoted || quoted->fragment_offset != 0) return;
  if (quoted->protocol != kUdp && quoted->protocol != kTcp) return;
  error.reason = *reason;
  error.carrier = quoted->protocol == kUdp ? Carrier::udp : Carrier::tcp;
  Cursor ports(quoted->payload, ByteOrder::big);
  error.src.port = ports.u16();
  error.dst.port = ports.u16();
  if (ports.ok()) receiver_.on_unreachable(error);
}

}  // namespace fabscope::net
