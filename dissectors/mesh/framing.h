#pragma once

#include <optional>

#include "dissectors/mesh/wire.h"
#include "dissectors/net/framer.h"

namespace fabscope::mesh {

/// How long the frame that begins `head` is. An unknown type or a length over its limit is invalid as soon as
/// it shows, before any of the payload.
net::Framer::Measure measure_frame(Bytes head, std::uint32_t version = kVersion);

/// The first believable BEAT, which every direction carries several times a second.
net::Framer::Search find_beat(Bytes bytes, std::uint32_t version = kVersion);

/// The fields that all versions' JOINs share, if `head` holds them and they are believable.
std::optional<Join> believable_join(Bytes head);

/// Recognises a JOIN at the start. In mid-stream it takes two BEATs, or one BEAT and either the default port
/// or three valid frames after it.
Recognition recognise_link(const Opening& opening);

}  // namespace fabscope::mesh
