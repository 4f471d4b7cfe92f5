#pragma once

#include "dissectors/mxlnd/wire.h"

namespace fabscope::mxlnd {

constexpr std::size_t kChecksumOffset = 12;

/// Over a whole message, with its checksum field taken as zero. Never 0, which means none.
std::uint32_t checksum_of(Bytes message, bool signed_char);

/// Whether `sent` is the sum of signed bytes, of unsigned bytes, of both or of neither.
Checksum verify_checksum(Payload message, std::uint32_t sent);

}  // namespace fabscope::mxlnd
