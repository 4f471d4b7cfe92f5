#pragma once

#include <span>
#include <string_view>

#include "dissectors/core/model/protocol.h"

namespace fabscope {

/// Every protocol, each after the one below it. The last are `net` and `capture`, which have findings and no
/// messages.
std::span<const Protocol* const> protocols();

/// Null if there is none of that name.
const Protocol* find_protocol(std::string_view name);
const FindingKind* find_finding(std::string_view id);

}  // namespace fabscope
