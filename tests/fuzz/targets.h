#pragma once

#include <string_view>

#include "dissectors/core/base/bytes.h"

/// An input, but for the target `file`, is a row of records: a control byte, a delay byte, a 16-bit
/// little-endian length and that many bytes. The target says what the bytes are. seeds.py writes the same
/// format.
namespace fabscope::fuzz {

using Target = void (*)(Bytes input);

/// Null if there is none of that name.
Target find_target(std::string_view name);

}  // namespace fabscope::fuzz
