#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace fabscope::cli {

/// Stands in for the ticks that a pipe lacks: calls `action` from another thread a few times a second, but
/// only while the owner is inside wait_for(). So the two never run at once.
class IdleTimer {
 public:
  explicit IdleTimer(std::function<void()> action);
  IdleTimer(const IdleTimer&) = delete;
  IdleTimer& operator=(const IdleTimer&) = delete;
  ~IdleTimer();

  template <typename Read>
  auto wait_for(Read read) {
    owner_.unlock();
    auto result = read();
    owner_.lock();
    return result;
  }

 private:
  void run();

  std::function<void()> action_;
  std::mutex mutex_;
  std::unique_lock<std::mutex> owner_{mutex_};
  std::condition_variable ending_;
  bool ended_ = false;
  std::jthread thread_{[this] { run(); }};
};

}  // namespace fabscope::cli
