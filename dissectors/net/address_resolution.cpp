#include "dissectors/net/address_resolution.h"

#include "dissectors/core/model/cursor.h"

namespace fabscope::net {
namespace {

std::optional<AddressResolution> read_arp(Payload data) {
  constexpr std::uint16_t kIpv4 = 0x0800, kRequest = 1, kReply = 2;
  constexpr std::size_t kMacLength = 6;
  Cursor in(data, ByteOrder::big);
  in.skip(2);
  const std::uint16_t protocol = in.u16();
  const std::size_t hardware_length = in.u8();  // 20 on IPoIB
  const std::size_t address_length = in.u8();
  const std::uint16_t operation = in.u16();
  Cursor hardware(in.take(hardware_length), ByteOrder::big);
  const std::uint32_t sender = in.u32();
  in.skip(hardware_length);
  const std::uint32_t target = in.u32();
  if (!in.ok() || protocol != kIpv4 || address_length != 4 || (operation != kRequest && operation != kReply))
    return std::nullopt;

  AddressResolution message{operation == kRequest, {}, {.low = target, .family = Family::ipv4}};
  if (sender != 0) message.sender = {.low = sender, .family = Family::ipv4};
  if (hardware_length == kMacLength) {
    const std::uint64_t high = hardware.u16();
    message.mac = high << 32 | hardware.u32();
  }
  return message;
}

std::optional<AddressResolution> read_neighbour_discovery(const Parsed& parsed) {
  constexpr std::uint8_t kSolicitation = 135, kAdvertisement = 136;
  Cursor in(parsed.datagram.payload, ByteOrder::big);
  const std::uint8_t type = in.u8();
  in.skip(7);
  const Endpoint named{in.u64(), in.u64(), 0, Family::ipv6};
  if (!in.ok()) return std::nullopt;
  const Endpoint& src = parsed.datagram.src;
  if (type == kAdvertisement) return AddressResolution{false, named, parsed.datagram.dst, parsed.src_mac};
  if (type != kSolicitation) return std::nullopt;
  return AddressResolution{true, src.high != 0 || src.low != 0 ? src : Endpoint(), named, parsed.src_mac};
}

}  // namespace

std::optional<AddressResolution> read_address_resolution(const Parsed& parsed) {
  const Datagram& datagram = parsed.datagram;
  if (parsed.kind == Parsed::Kind::arp) return read_arp(datagram.payload);
  if (parsed.kind == Parsed::Kind::icmp && datagram.src.family == Family::ipv6)
    return read_neighbour_discovery(parsed);
  return std::nullopt;
}

}  // namespace fabscope::net
