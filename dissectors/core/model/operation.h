#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "dissectors/core/model/flow.h"
#include "dissectors/core/model/frame.h"

namespace fabscope {

/// Something with a beginning and an end: a transfer, a request with its reply, a leader's term.
struct Operation {
  FlowId flow = 0;        ///< from whoever began it; 0 for what spans a whole fleet or job
  std::string_view kind;  ///< static text, such as "TAGGED"
  PacketRef start;
  std::optional<Time> end = {};  ///< empty while it is open
  std::optional<std::uint64_t> size = {};
  std::optional<std::uint64_t> tag = {};
  std::string detail = {};  ///< safe for a terminal; left empty by operations that end at packet rate
};

}  // namespace fabscope
