#pragma once

#include "dissectors/core/base/byte_writer.h"
#include "dissectors/mxoe/wire.h"

namespace fabscope::mxoe {

/// Appends what follows the ethertype, padded for a frame of 60 bytes. TINY and SMALL take their length from
/// `payload`; a MEDIUM's `length` is that of the whole message. RAW and the native types are `payload` alone.
void encode(const Packet& packet, Buffer& out, ByteOrder order = ByteOrder::big);

/// The type in which Open-MX sends a message of this length.
constexpr Type type_for(std::size_t length) {
  if (length <= kLongestTiny) return Type::tiny;
  if (length <= kLongestSmall) return Type::small;
  return length <= kLongestMedium ? Type::medium : Type::rndv;
}

}  // namespace fabscope::mxoe
