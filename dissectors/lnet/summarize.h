#pragma once

#include "dissectors/core/base/text.h"
#include "dissectors/lnet/wire.h"

namespace fabscope::lnet {

/// Appends the header's part of a line, starting with a space. `payload` is the data that follows it, if any.
void summarize_header(const Header& header, Payload payload, Text& line);

/// The portal's name, or "portal N".
std::string portal_text(std::uint32_t portal);

}  // namespace fabscope::lnet
