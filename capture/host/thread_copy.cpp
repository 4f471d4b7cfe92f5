#include "capture/host/thread_copy.h"

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <string>
#include <thread>
#include <utility>

#include <elf.h>
#include <fmt/format.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "capture/host/proc.h"
#include "dissectors/core/base/parse_number.h"
#include "dissectors/core/base/time.h"

namespace fabscope::capture {

#if defined(__x86_64__) || defined(__aarch64__)
namespace {

constexpr std::uint64_t kRedZone = 128;
constexpr std::size_t kStackPage = 4096;
constexpr std::size_t kStackPages = 64;

#if defined(__x86_64__)
constexpr std::array<unsigned, 6> kArgumentRegisters{5, 4, 1, 10, 8, 9};
constexpr std::array kOlderRestarting{SYS_poll, SYS_select, SYS_pause, SYS_open};

void take_registers(const user_regs_struct& all, ThreadCopy& copy) {
  copy.pc = all.rip;
  copy.registers = {all.rax, all.rdx, all.rcx, all.rbx, all.rsi, all.rdi, all.rbp, all.rsp, all.r8,
                    all.r9,  all.r10, all.r11, all.r12, all.r13, all.r14, all.r15, all.rip};
}
#else
constexpr std::array<unsigned, 6> kArgumentRegisters{0, 1, 2, 3, 4, 5};
constexpr std::array<int, 0> kOlderRestarting{};

void take_registers(const user_regs_struct& all, ThreadCopy& copy) {
  copy.pc = all.pc;
  std::ranges::copy(all.regs, copy.registers.begin());
  copy.registers[kStackPointer] = all.sp;
}
#endif

/// See "Interruption of system calls and library functions by stop signals" in signal(7).
bool restarts_after_stop(pid_t process, int call, std::uint64_t first_argument) {
  constexpr std::array kRestarting{SYS_futex, SYS_nanosleep, SYS_clock_nanosleep, SYS_restart_syscall,
                                   SYS_ppoll, SYS_pselect6,  SYS_wait4,           SYS_waitid,
                                   SYS_flock, SYS_openat,    SYS_rt_sigsuspend};
  if (call == SYS_read) {  // fails only on a socket with a timeout
    std::error_code error;
    const std::string target =
        std::filesystem::read_symlink(fmt::format("/proc/{}/fd/{}", process, first_argument), error);
    return !error && !target.starts_with("socket:");
  }
  return std::ranges::count(kRestarting, call) + std::ranges::count(kOlderRestarting, call) > 0;
}

void copy_stack(ThreadCopy& copy) {
  copy.stack_start = (*copy.registers[kStackPointer] - kRedZone) / kStackPage * kStackPage;
  copy.stack.resize(kStackPages * kStackPage);
  // A page at a time, so that the copy ends where the stack does.
  std::array<iovec, kStackPages> pages{};
  for (std::size_t page = 0; page < kStackPages; ++page) {
    pages[page] = {reinterpret_cast<void*>(copy.stack_start + page * kStackPage), kStackPage};
  }
  const iovec into{copy.stack.data(), copy.stack.size()};
  const ssize_t size = process_vm_readv(copy.id.thread, &into, 1, pages.data(), pages.size(), 0);
  copy.stack.resize(static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  copy.stack.shrink_to_fit();
}

/// False while the thread has neither stopped nor ended.
bool copy_and_release(ThreadId id, std::vector<ThreadCopy>& copies) {
  // WNOWAIT leaves a signal that has stopped the thread with it, to be delivered even if this process dies
  // now.
  siginfo_t event{};
  if (waitid(P_PID, static_cast<id_t>(id.thread), &event, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) !=
      0)
    return true;
  if (event.si_pid == 0) return false;
  user_regs_struct all{};
  iovec into{&all, sizeof all};
  if (ptrace(PTRACE_GETREGSET, id.thread, static_cast<long>(NT_PRSTATUS), &into) == 0 &&
      into.iov_len == sizeof all) {
    ThreadCopy& copy = copies.emplace_back();
    copy.id = id;
    take_registers(all, copy);
    copy_stack(copy);
  }
  const long signal = event.si_status >> 8 == PTRACE_EVENT_STOP ? 0 : event.si_status;
  ptrace(PTRACE_DETACH, id.thread, nullptr, signal);
  return true;
}

}  // namespace

std::optional<SleepingThread> copy_sleeping(ThreadId id) {
  // The call's number and six arguments, or -1 outside a call; then the stack pointer and the program
  // counter.
  const std::string file = fmt::format("task/{}/syscall", id.thread);
  const std::string line = read_proc(id.process, file);
  const std::vector<std::string_view> words = split_text(line, " \n");
  if (words.size() != 9 && words.size() != 3) return std::nullopt;
  const auto hex = [&](std::size_t index) {
    return parse_number<std::uint64_t>(words[index].substr(2), 16).value_or(0);
  };

  SleepingThread sleeper;
  ThreadCopy& copy = sleeper.copy;
  copy.id = id;
  copy.pc = hex(words.size() - 1);
  copy.registers[kStackPointer] = hex(words.size() - 2);
  if (words.size() == 9) {
    for (std::size_t index = 0; index < kArgumentRegisters.size(); ++index)
      copy.registers[kArgumentRegisters[index]] = hex(index + 1);
    sleeper.restarts = restarts_after_stop(id.process, parse_number<int>(words[0]).value_or(-1), hex(1));
  }
  copy_stack(copy);
  if (read_proc(id.process, file) != line) return std::nullopt;  // it woke meanwhile
  return sleeper;
}

std::vector<ThreadCopy> copy_by_stopping(std::span<const ThreadId> threads, Clock::time_point deadline) {
  // Ctrl-Z must not suspend this process while it holds a rank.
  const auto on_suspend = std::signal(SIGTSTP, SIG_IGN);

  // A thread that has not stopped cannot be detached, and would stop later. The end of its tracer frees it,
  // so the tracer is a thread of its own.
  std::vector<ThreadCopy> copies;
  std::thread([&] {
    std::vector<ThreadId> held;
    const auto release_stopped = [&] {
      std::erase_if(held, [&](ThreadId id) { return copy_and_release(id, copies); });
    };
    for (const ThreadId id : threads) {
      if (ptrace(PTRACE_SEIZE, id.thread, nullptr, nullptr) != 0) continue;
      ptrace(PTRACE_INTERRUPT, id.thread, nullptr, nullptr);
      held.push_back(id);
      release_stopped();
    }
    for (; !held.empty() && Clock::now() < deadline; release_stopped()) std::this_thread::sleep_for(200us);
  }).join();
  std::signal(SIGTSTP, on_suspend);
  return copies;
}
#else
std::optional<SleepingThread> copy_sleeping(ThreadId) { return std::nullopt; }
std::vector<ThreadCopy> copy_by_stopping(std::span<const ThreadId>, Clock::time_point) { return {}; }
#endif

}  // namespace fabscope::capture
