#pragma once

#include <atomic>

namespace fabscope::cli {

/// What signals have asked for, to be polled. Whoever acts on `report` or `flush` resets it.
struct Requests {
  std::atomic<bool> stop = false;    ///< SIGINT, SIGTERM or SIGHUP
  std::atomic<bool> report = false;  ///< SIGUSR1
  std::atomic<bool> flush = false;   ///< SIGUSR2
};

/// Also turns a closed pipe and the file size limit into write errors, so that they end in a message.
Requests& catch_signals();
/// For helper threads, so that a signal interrupts the main thread's read.
void block_signals_in_this_thread();

}  // namespace fabscope::cli
