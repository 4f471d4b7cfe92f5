#include "cli/fabdump/idle_timer.h"

#include "cli/common/signals.h"

namespace fabscope::cli {

IdleTimer::IdleTimer(std::function<void()> action) : action_(std::move(action)) {}

IdleTimer::~IdleTimer() {
  if (!owner_) owner_.lock();
  ended_ = true;
  owner_.unlock();
  ending_.notify_one();
}

void IdleTimer::run() {
  constexpr std::chrono::milliseconds kPeriod(200);
  block_signals_in_this_thread();
  std::unique_lock lock(mutex_);
  while (!ending_.wait_for(lock, kPeriod, [this] { return ended_; })) action_();
}

}  // namespace fabscope::cli
