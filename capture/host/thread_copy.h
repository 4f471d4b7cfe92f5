// A thread's registers and stack, copied so that it need not be held while they are unwound.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <sys/types.h>

#include "capture/host/deadline.h"

namespace fabscope::capture {

/// By DWARF's numbers.
using Registers = std::array<std::optional<std::uint64_t>, 32>;

#if defined(__x86_64__)
constexpr unsigned kStackPointer = 7;
constexpr std::array<unsigned, 6> kCalleeSaved{3, 6, 12, 13, 14, 15};
#elif defined(__aarch64__)
constexpr unsigned kStackPointer = 31;
constexpr std::array<unsigned, 11> kCalleeSaved{19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29};
#else
// No thread is copied on other processors, so their stacks are reported as unseen.
constexpr unsigned kStackPointer = 0;
constexpr std::array<unsigned, 0> kCalleeSaved{};
#endif

struct ThreadId {
  pid_t process = 0;
  pid_t thread = 0;
};

struct ThreadCopy {
  ThreadId id;
  std::uint64_t pc = 0;
  Registers registers;
  std::uint64_t stack_start = 0;
  std::vector<std::uint8_t> stack;
};

struct SleepingThread {
  ThreadCopy copy;  ///< with only a few registers
  /// Its system call would go on after a stop. Some, such as epoll_wait, would fail with EINTR.
  bool restarts = false;
};

/// Does not disturb it at all. Empty if it runs, or if the user may not trace it.
std::optional<SleepingThread> copy_sleeping(ThreadId id);

/// Holds each thread with ptrace for as long as copying takes. Those that cannot be traced, or do not stop by
/// `deadline`, are left out. No signal is sent or lost, so the end of this process at any moment frees them
/// all.
std::vector<ThreadCopy> copy_by_stopping(std::span<const ThreadId> threads, Clock::time_point deadline);

}  // namespace fabscope::capture
