#pragma once

#include "dissectors/core/base/byte_writer.h"
#include "dissectors/lnet/wire.h"

namespace fabscope::lnet {

/// Appends the header's 72 bytes.
void encode(const Header& header, Buffer& out);

/// Appends the payload of a REPLY to a ping.
void encode(const PingReply& reply, Buffer& out);

}  // namespace fabscope::lnet
