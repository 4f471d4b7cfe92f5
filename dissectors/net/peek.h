#pragma once

#include <optional>

#include "dissectors/core/model/cursor.h"
#include "dissectors/core/model/transport.h"

namespace fabscope::net {

/// Good for plain UDP over IPv4.
inline std::optional<Glimpse> peek_udp(const Frame& frame) {
  constexpr std::uint8_t kIpv4WithoutOptions = 0x45;
  constexpr std::uint8_t kUdp = 17;
  Cursor in(frame.data.from(frame.link == LinkType::linux_sll2 ? 20 : 14), ByteOrder::big);
  if (!in.has(24) || in.u8() != kIpv4WithoutOptions) return std::nullopt;
  in.skip(8);
  if (in.u8() != kUdp) return std::nullopt;
  in.skip(2);
  const Endpoint src{.low = in.u32(), .family = Family::ipv4};
  const Endpoint dst{.low = in.u32(), .family = Family::ipv4};
  const std::uint16_t src_port = in.u16();
  const std::uint16_t dst_port = in.u16();
  return Glimpse{src.with_port(src_port), dst.with_port(dst_port), frame.time, in.rest().from(4)};
}

}  // namespace fabscope::net
