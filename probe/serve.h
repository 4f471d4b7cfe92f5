#pragma once

#include <string>

#include "dissectors/core/base/result.h"
#include "probe/run_process.h"

namespace fabscope::probe {

struct ServeOptions {
  std::string bind = "127.0.0.1";  ///< HOST[:PORT]
  /// For raw frames; empty for the one that has the address that a client called.
  std::string interface = {};
  Duration duration = 1h;
  std::uint64_t clients = 0;  ///< end once so many runs are over; 0 for no such limit
};

/// Is the far end of every protocol's traffic, with a process for each run. Call it before any thread starts.
/// Fails if it cannot listen, or if `options.clients` did not all come and finish.
Result<> serve(const ServeOptions& options, const StopFlag& stop, const Log& log);

}  // namespace fabscope::probe
