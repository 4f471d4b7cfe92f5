#pragma once

#include <string>

#include "dissectors/core/model/value.h"

namespace fabscope::cli {

/// One line of ASCII, valid whatever bytes the texts hold: invalid UTF-8 becomes U+FFFD.
std::string to_json(const Value& value);

}  // namespace fabscope::cli
