#pragma once

#include "dissectors/core/base/byte_writer.h"
#include "dissectors/mesh/wire.h"

namespace fabscope::mesh {

/// Appends one frame of link version 12. A JOIN has the layout of the version that it names.
void encode(const Body& body, Buffer& out);
/// Appends one of a Beat's `outcomes`.
void encode_outcome(const Outcome& outcome, Buffer& out);

}  // namespace fabscope::mesh
