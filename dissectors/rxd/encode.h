#pragma once

#include "dissectors/core/base/byte_writer.h"
#include "dissectors/core/model/endpoint.h"
#include "dissectors/rxd/wire.h"

namespace fabscope::rxd {

/// Appends a version 1 or 2 packet, with stale fields zeroed. Every region is `packet.region`.
void encode(const Packet& packet, Buffer& out);

/// The payload of an RTS from this UDP endpoint.
Buffer encode_source(const Endpoint& source);

}  // namespace fabscope::rxd
