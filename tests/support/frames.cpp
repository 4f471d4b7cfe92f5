#include "tests/support/frames.h"

#include <array>
#include <stdexcept>

#include <arpa/inet.h>

#include "dissectors/core/model/cursor.h"

namespace fabscope::test {

Endpoint endpoint(const std::string& address, std::uint16_t port) {
  std::array<std::uint8_t, 16> bytes{};
  Cursor in(Payload::whole(bytes), ByteOrder::big);
  if (inet_pton(AF_INET, address.c_str(), bytes.data()) == 1) return {0, in.u32(), port, Family::ipv4};
  if (inet_pton(AF_INET6, address.c_str(), bytes.data()) == 1)
    return {in.u64(), in.u64(), port, Family::ipv6};
  throw std::invalid_argument(address + " is no IP address");
}

Buffer from_hex(std::string_view digits) {
  std::string packed(digits);
  std::erase(packed, ' ');
  Buffer bytes;
  for (std::size_t at = 0; at < packed.size(); at += 2) {
    bytes.push_back(static_cast<std::uint8_t>(std::stoi(packed.substr(at, 2), nullptr, 16)));
  }
  return bytes;
}

Buffer operator+(Buffer head, const Buffer& tail) {
  ByteWriter(head, ByteOrder::big).bytes(tail);
  return head;
}

Buffer udp(const Endpoint& src, const Endpoint& dst, Bytes payload) {
  Buffer bytes;
  ByteWriter out(bytes, ByteOrder::big);
  out.u32(src.port << 16 | dst.port)
      .u16(static_cast<std::uint16_t>(8 + payload.size()))
      .u16(0)
      .bytes(payload);
  return bytes;
}

Buffer tcp(const Endpoint& src, const Endpoint& dst, std::uint32_t seq, std::uint32_t ack, std::uint8_t flags,
           Bytes payload) {
  Buffer bytes;
  ByteWriter out(bytes, ByteOrder::big);
  out.u32(src.port << 16 | dst.port).u32(seq).u32(ack).u8(0x50).u8(flags).u16(0xffff).zeros(4).bytes(payload);
  return bytes;
}

Buffer ip(const Endpoint& src, const Endpoint& dst, std::uint8_t protocol, Bytes payload, IpOptions options) {
  const auto narrow = [](std::size_t value) { return static_cast<std::uint16_t>(value); };
  Buffer bytes;
  ByteWriter out(bytes, ByteOrder::big);
  if (src.family == Family::ipv4) {
    out.u16(0x4500).u16(narrow(20 + payload.size())).u16(options.id);
    out.u16(narrow(options.fragment_offset / 8 | (options.more_fragments ? 0x2000 : 0)))
        .u8(64)
        .u8(protocol)
        .u16(0);
    out.u64(src.low << 32 | dst.low);
  } else {
    const bool fragment = options.more_fragments || options.fragment_offset != 0;
    out.u32(0x60000000).u16(narrow(payload.size() + (fragment ? 8 : 0))).u8(fragment ? 44 : protocol).u8(64);
    out.u64(src.high).u64(src.low).u64(dst.high).u64(dst.low);
    if (fragment)
      out.u8(protocol)
          .u8(0)
          .u16(narrow(options.fragment_offset | (options.more_fragments ? 1 : 0)))
          .u32(options.id);
  }
  out.bytes(payload);
  return bytes;
}

Buffer ethernet(std::uint16_t ethertype, Bytes payload, std::uint64_t src_mac, std::uint64_t dst_mac) {
  Buffer bytes;
  ByteWriter out(bytes, ByteOrder::big);
  for (const std::uint64_t mac : {dst_mac, src_mac}) {
    out.u16(static_cast<std::uint16_t>(mac >> 32)).u32(static_cast<std::uint32_t>(mac));
  }
  out.u16(ethertype).bytes(payload);
  return bytes;
}

Buffer ip_frame(const Endpoint& src, const Endpoint& dst, std::uint8_t protocol, Bytes payload,
                IpOptions options) {
  return ethernet(src.family == Family::ipv4 ? 0x0800 : 0x86dd, ip(src, dst, protocol, payload, options));
}

Buffer udp_frame(const Endpoint& src, const Endpoint& dst, Bytes payload, IpOptions options) {
  return ip_frame(src, dst, IPPROTO_UDP, udp(src, dst, payload), options);
}

Buffer unreachable_frame(const Endpoint& reporter, const Endpoint& to, std::uint8_t code, Bytes offender) {
  constexpr std::size_t kEthernetHeader = 14;
  Buffer error;
  ByteWriter(error, ByteOrder::big).u8(3).u8(code).zeros(6).bytes(offender.subspan(kEthernetHeader));
  return ip_frame(reporter, to, IPPROTO_ICMP, error);
}

}  // namespace fabscope::test
