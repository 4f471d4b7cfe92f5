#include "cli/common/signals.h"

#include <csignal>
#include <initializer_list>

namespace fabscope::cli {
namespace {

Requests requests;

void handle(int signal, void (*handler)(int), unsigned flags) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(flags);
  sigaction(signal, &action, nullptr);
}

}  // namespace

Requests& catch_signals() {
  // No SA_RESTART, so that a read from a silent pipe returns.
  const auto stop = [](int) { requests.stop = true; };
  for (const int signal : {SIGINT, SIGTERM}) handle(signal, stop, 0);
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) handle(SIGHUP, stop, 0);  // unless nohup ignores it
  handle(
      SIGUSR1, [](int) { requests.report = true; }, SA_RESTART);
  handle(
      SIGUSR2, [](int) { requests.flush = true; }, SA_RESTART);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  return requests;
}

void block_signals_in_this_thread() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
}

}  // namespace fabscope::cli
