// Link layers (tcpdump.org/linktypes.html) and the tunnels that carry them: VXLAN (RFC 7348),
// Geneve (RFC 8926), GRE (RFC 2784, 2890) and ERSPAN (draft-foschiano-erspan).
#include <fmt/core.h>

#include "dissectors/core/model/capture_protocol.h"
#include "dissectors/net/unwrapper.h"

namespace fabscope::net {
namespace {

constexpr std::uint16_t kEtherIpv4 = 0x0800;
constexpr std::uint16_t kEtherIpv6 = 0x86dd;
constexpr std::uint16_t kEtherRoce = 0x8915;
constexpr std::uint16_t kEtherBridged = 0x6558;
constexpr std::uint16_t kEtherErspan2 = 0x88be;
constexpr std::uint16_t kEtherErspan3 = 0x22eb;

bool is_vlan_tag(std::uint16_t ethertype) {
  return ethertype == 0x8100 || ethertype == 0x88a8 || ethertype == 0x9100;
}

[[gnu::always_inline]] inline std::uint64_t read_mac(Cursor& in) {
  const std::uint64_t high = in.u16();
  return high << 32 | in.u32();
}

}  // namespace

LinkType erf_link_type(std::uint8_t erf_type) {
  switch (erf_type & 0x7f) {
    case 2:
    case 11:
    case 16:
    case 20: return LinkType::ethernet;
    case 21: return LinkType::infiniband;
    case 22:
    case 23: return LinkType::raw;
    default: return LinkType::unknown;
  }
}

void Unwrapper::unwrap(const Frame& frame, PacketRef packet) {
  datagram_.packet = packet;
  base_ = frame.data.captured.data();
  reassembled_.reset();
  vantage_ = mix(frame.id.file(), frame.interface);
  ip_id_ = 0;
  depth_ = 0;
  const std::size_t captured = frame.data.captured.size();
  const Payload data{{base_, captured}, std::max(frame.data.length, captured)};
  if (frame.link == LinkType::ethernet) [[likely]] {
    return ethernet(data);
  }
  datagram_.src = datagram_.dst = {.family = Family::mac};
  link(frame.link, data);
}

void Unwrapper::link(LinkType type, Payload data) {
  constexpr std::size_t kIpoibAddresses = 40;
  switch (type) {
    case LinkType::ethernet: return ethernet(data);
    // The family word differs by system and byte order; IP's own version does not.
    case LinkType::null:
    case LinkType::loop: return ip(data.from(4));
    case LinkType::raw:
    case LinkType::ipv4:
    case LinkType::ipv6: return ip(data);
    case LinkType::linux_sll:
    case LinkType::linux_sll2: return cooked(type, data);
    case LinkType::erf: return erf(data);
    case LinkType::infiniband: return infiniband(data);
    case LinkType::ipoib:
      return by_ethertype(Cursor(data.from(kIpoibAddresses), ByteOrder::big).u16(),
                          data.from(kIpoibAddresses + 4));
    case LinkType::unknown: break;
  }
  out_.raise(capture::finding.unsupported_link, {}, datagram_.packet, [&] {
    const std::uint64_t record = datagram_.packet.id.record();
    if (type == LinkType::unknown)
      return fmt::format("packet {} has a link type that is not unwrapped", record);
    return fmt::format("packet {} has link type {}, which is not unwrapped", record,
                       static_cast<unsigned>(type));
  });
}

void Unwrapper::ethernet(const Payload& data) {
  Cursor in(data, ByteOrder::big);
  if (!in.has(14)) return;
  const std::uint64_t dst = read_mac(in);
  const std::uint64_t src = read_mac(in);
  const std::uint16_t ethertype = in.u16();
  if (!enter(src ^ dst << 16)) return;
  if (ethertype == kEtherIpv4) return ip(in.rest());
  datagram_.dst = {.low = dst, .family = Family::mac};
  datagram_.src = {.low = src, .family = Family::mac};
  by_ethertype(ethertype, in.rest());
}

void Unwrapper::cooked(LinkType type, Payload data) {
  Cursor in(data, ByteOrder::big);
  std::uint16_t ethertype = 0;
  std::uint64_t interface = 0;
  std::uint16_t direction = 0;
  if (type == LinkType::linux_sll2) {
    ethertype = in.u16();
    in.skip(2);
    interface = in.u32();
    in.skip(2);
    direction = in.u8();
    in.skip(1);
  } else {
    direction = in.u16();
    in.skip(4);
  }
  datagram_.src.low = read_mac(in);
  in.skip(2);
  if (type == LinkType::linux_sll) ethertype = in.u16();
  if (in.ok() && enter(interface << 16 | direction)) by_ethertype(ethertype, in.rest());
}

void Unwrapper::erf(Payload data) {
  constexpr std::uint8_t kExtensionFollows = 0x80;
  Cursor in(data, ByteOrder::big);
  in.skip(8);
  const std::uint8_t type = in.u8();
  const std::uint8_t port = in.u8() & 3;
  in.skip(4);
  const std::uint16_t wire_length = in.u16();
  for (std::uint8_t header = type; (header & kExtensionFollows) != 0; in.skip(7)) header = in.u8();
  const LinkType inner = erf_link_type(type);
  if (inner == LinkType::ethernet) in.skip(2);
  if (in.ok() && enter(port)) link(inner, {in.rest().first(wire_length).captured, wire_length});
}

void Unwrapper::by_ethertype(std::uint16_t ethertype, const Payload& data) {
  Cursor in(data, ByteOrder::big);
  while (is_vlan_tag(ethertype)) {
    if (!enter(in.u16() & 0xfff)) return;
    ethertype = in.u16();
  }
  if (!in.ok()) return;
  if (ethertype == kEtherIpv4 || ethertype == kEtherIpv6) return ip(in.rest());
  if (ethertype == kEtherRoce) return global_route(in.rest());
  if (datagram_.src.family != Family::mac) return;
  // One tap may keep the FCS and another not, so the length is no part of the fingerprint.
  constexpr std::size_t kShortestPayload = 46;
  ip_id_ = 0;
  if (is_duplicate(in.rest().first(kShortestPayload))) return;
  datagram_.ethertype = ethertype;
  deliver(Carrier::ether, in.rest());
}

bool Unwrapper::udp_tunnel(Payload data) {
  const std::uint32_t port = datagram_.dst.port;
  Cursor in(data, ByteOrder::big);
  const std::uint8_t first = in.u8();
  in.skip(1);
  const std::uint16_t inner = in.u16();
  const std::uint32_t network = in.u32() >> 8;
  if (port == kGenevePort) {
    const bool known = inner == kEtherBridged || inner == kEtherIpv4 || inner == kEtherIpv6;
    if (first >> 6 != 0 || !known) return false;
    in.skip(4 * std::size_t{first});
  } else if ((first & 0x08) == 0) {
    return false;
  }
  if (!enter(datagram_.src.with_port(network).fold())) return true;
  if (port == kGenevePort && inner != kEtherBridged) {
    ip(in.rest());
  } else {
    ethernet(in.rest());
  }
  return true;
}

void Unwrapper::gre(Payload data) {
  constexpr std::uint16_t kChecksum = 0x8000, kRouting = 0x4000, kKey = 0x2000, kSequence = 0x1000,
                          kVersion = 7;
  Cursor in(data, ByteOrder::big);
  const std::uint16_t flags = in.u16();
  const std::uint16_t inner = in.u16();
  if ((flags & (kRouting | kVersion)) != 0) return;
  if ((flags & kChecksum) != 0) in.skip(4);
  std::uint32_t session = (flags & kKey) != 0 ? in.u32() : 0;
  if ((flags & kSequence) != 0) in.skip(4);

  bool holds_ip = inner == kEtherIpv4 || inner == kEtherIpv6;
  // Type I shares type II's number, and has neither a sequence number nor a header.
  if (inner == kEtherErspan2 && (flags & kSequence) != 0) {
    session = in.u32() & 0x3ff;
    session ^= in.u32() << 10;  // the mirrored port
  } else if (inner == kEtherErspan3) {
    session = in.u32() & 0x3ff;
    in.skip(6);
    const std::uint16_t trailer = in.u16();
    session |= (trailer & 0x08U) << 8;  // ingress or egress
    holds_ip = (trailer >> 10 & 0x1f) == 2;
    if ((trailer & 1) != 0) in.skip(8);
  } else if (!holds_ip && inner != kEtherBridged && inner != kEtherErspan2) {
    return;
  }
  if (!in.ok() || !enter(datagram_.src.with_port(session).fold())) return;
  if (holds_ip) return ip(in.rest());
  ethernet(in.rest());
}

}  // namespace fabscope::net
