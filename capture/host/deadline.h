#pragma once

#include <chrono>
#include <future>
#include <optional>
#include <thread>
#include <type_traits>
#include <utility>

namespace fabscope::capture {

using Clock = std::chrono::steady_clock;

/// For work that blocks for ever where a file server has hung. It is then left behind in its thread, so it
/// must own all that it uses.
template <typename Work>
std::optional<std::invoke_result_t<Work>> finish_by(Clock::time_point deadline, Work work) {
  std::packaged_task<std::invoke_result_t<Work>()> task(std::move(work));
  auto result = task.get_future();
  std::thread thread(std::move(task));
  if (result.wait_until(deadline) != std::future_status::ready) {
    thread.detach();
    return std::nullopt;
  }
  thread.join();
  return result.get();
}

}  // namespace fabscope::capture
