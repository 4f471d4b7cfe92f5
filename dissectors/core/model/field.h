#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace fabscope {

struct ValueName {
  std::uint32_t value;
  std::string_view name;
};
using ValueNames = std::span<const ValueName>;

/// Empty when the value has no name.
std::string_view name_of(ValueNames names, std::uint64_t value);

enum class FieldType : std::uint8_t {
  group,  ///< no value of its own; holds other fields
  boolean,
  u8,
  u16,
  u32,
  u64,
  i32,
  i64,
  hex8,
  hex16,
  hex32,
  hex64,  ///< opaque: a tag, key, cookie or hash
  flags,  ///< up to 32 bits; the value names name single bits
  real,
  text,
  bytes,
  duration,  ///< nanoseconds
  packet,    ///< a link to another packet: PacketId::bits()
};

std::string_view field_type_name(FieldType type);

/// What a number means to a front end that knows no protocol.
enum class Role : std::uint8_t {
  none,
  sequence,      ///< the number that this message takes, unwrapped so that it only grows
  acknowledged,  ///< the first number not yet acknowledged, on the same scale
  window,
  in_flight,
  credits,
  credit_limit,
  resends,
  round_trip,
  latency,        ///< of the operation that this message completes
  link_ack,       ///< the packet that this one acknowledges
  link_request,   ///< the request that this one answers or continues
  link_original,  ///< the first transmission of this resend
};

/// One declaration drives -v, JSON, Wireshark's filters, the viewer's tree and the field reference.
struct Field {
  std::string_view name;  ///< the JSON key; Wireshark puts the protocol's filter name in front
  FieldType type;
  std::string_view label;
  std::string_view help;
  ValueNames values = {};
  Role role = Role::none;
};

}  // namespace fabscope
