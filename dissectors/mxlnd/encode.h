#pragma once

#include "dissectors/core/base/byte_writer.h"
#include "dissectors/mxlnd/wire.h"

namespace fabscope::mxlnd {

/// Appends the bytes of the MX message, whose match bits are `packet.match.bits()`. mxm_seq and the request
/// cookie are the match bits' cookie. An EAGER's LNet payload_length is taken from `payload`.
void encode(const Packet& packet, Buffer& out);

}  // namespace fabscope::mxlnd
