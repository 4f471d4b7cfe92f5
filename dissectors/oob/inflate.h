#pragma once

#include <optional>

#include "dissectors/core/base/byte_writer.h"

namespace fabscope::oob {

/// Up to `most` bytes from the start of a zlib stream, which may be cut. Empty if the stream is damaged.
std::optional<Buffer> inflate_start(Bytes stream, std::size_t most);

}  // namespace fabscope::oob
