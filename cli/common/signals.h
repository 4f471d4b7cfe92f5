#pragma once

#include <atomic>

namespace fabscope::cli {

/// What signals have asked for, to be polled. Whoever acts on `report` resets it.
struct Requests {
  std::atomic<bool> stop = false;    ///< SIGINT, SIGTERM or SIGHUP
  std::atomic<bool> report = false;  ///< SIGUSR1
};

/// Also turns a closed pipe and the file size limit into write errors, so that they end in a message.
Requests& catch_signals();

}  // namespace fabscope::cli
