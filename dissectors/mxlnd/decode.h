#pragma once

#include "dissectors/core/model/field_tree.h"
#include "dissectors/mxlnd/wire.h"

namespace fabscope::mxlnd {

/// Never fails: a message that breaks a rule has a `defect`, and keeps what was read. Only captured fields
/// are checked. The match bits decide whether there is a header, since bulk data may begin with the magic.
Packet decode(std::uint64_t match, Payload message, FieldTree* tree = nullptr);

/// Whether the message starts with the magic and repeats the type in its match bits.
bool looks_like_mxlnd(std::uint64_t match, Payload message);

}  // namespace fabscope::mxlnd
