#pragma once

#include <optional>
#include <tuple>

#include "dissectors/core/base/time.h"
#include "dissectors/mesh/decode.h"

namespace fabscope::mesh {

/// A frame's part in a request and its reply.
struct Exchange {
  /// The request's type and whatever the reply repeats.
  using Key = std::tuple<Type, std::uint64_t, std::uint64_t>;

  Key key;
  bool answers = false;
  bool at_once = false;                   ///< the replier does no work first, so it measures the round trip
  std::optional<Duration> deadline = {};  ///< where the protocol sets one
  std::string_view about = {};            ///< a program or a command
};

/// Empty for a frame that is neither a request nor the end of a reply.
std::optional<Exchange> exchange_of(const Decoded& frame, Duration dead);

/// The key under which PLACE's PAUSE or SET awaits its answer.
Exchange::Key placement_key(const Placement& place);

}  // namespace fabscope::mesh
