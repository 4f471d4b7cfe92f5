#pragma once

#include "dissectors/net/parse.h"

namespace fabscope::net {

enum class Checksum : std::uint8_t {
  unknown,  ///< there is none, the packet is cut, or offload has yet to fill it in
  right,
  wrong,
  wrong_in_tunnel,  ///< of the UDP header around the packet
};

/// Verifies a UDP or TCP packet (RFC 1071), and the UDP tunnel that it came through.
Checksum verify_checksum(const Parsed& parsed);

}  // namespace fabscope::net
