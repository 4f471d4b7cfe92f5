#pragma once

#include "dissectors/core/base/text.h"
#include "dissectors/lnet/wire.h"

namespace fabscope::lnet {

/// Appends the header's part of a line, from a space. `payload` is what of the data came with it.
void summarize_header(const Header& header, Payload payload, Text& line);

/// The portal's name, or "portal N".
std::string portal_text(std::uint32_t portal);

}  // namespace fabscope::lnet
