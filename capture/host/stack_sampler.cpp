#include "capture/host/stack_sampler.h"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "capture/host/proc.h"
#include "capture/host/unwinder.h"
#include "dissectors/core/base/time.h"

namespace fabscope::capture {
namespace {

constexpr std::size_t kMaxThreads = 32;
constexpr std::size_t kMaxRunningThreads = 2;  // beside the main one
constexpr std::size_t kComparedBytes = 16 << 10;
constexpr auto kUnwindTimeout = 5s;

}  // namespace

/// What the program's own frames hold. It cannot change while the thread stays in one call, so a change shows
/// a loop around the call even where no traffic can be seen.
struct CallerState {
  std::uint64_t address = 0;
  Registers registers;
  std::vector<std::uint8_t> bytes;

  static CallerState of(const ThreadCopy& copy, const Stack& stack, std::size_t frame) {
    CallerState state{stack.addresses[frame], stack.registers[frame], {}};
    // Only as far as the outermost frame, since other data may lie beyond a thread's stack.
    const std::uint64_t start = state.registers[kStackPointer].value_or(0) - copy.stack_start;
    const std::uint64_t end = std::min({stack.registers.back()[kStackPointer].value_or(0) - copy.stack_start,
                                        start + kComparedBytes, std::uint64_t{copy.stack.size()}});
    if (start < end) state.bytes.assign(copy.stack.data() + start, copy.stack.data() + end);
    return state;
  }

  bool differs(const CallerState& other) const {
    const auto changed = [&](unsigned number) {
      return registers[number] && other.registers[number] && registers[number] != other.registers[number];
    };
    const auto [mine, theirs] = std::ranges::mismatch(bytes, other.bytes);
    return address != other.address || std::ranges::any_of(kCalleeSaved, changed) ||
           (mine != bytes.end() && theirs != other.bytes.end());
  }
};

class StackSampler::Reader {
 public:
  struct Reading {
    hosts::StackSample sample;
    bool checked = true;
    std::string operation;  // of Gloo
  };
  using Readings = std::map<pid_t, Reading>;

  Readings read(const std::vector<pid_t>& pids, Clock::duration stop_timeout) {
    readings_.clear();
    std::vector<ThreadId> to_stop;
    for (const pid_t pid : pids) read_without_stopping(pid, to_stop);
    for (const ThreadCopy& copy : copy_by_stopping(to_stop, Clock::now() + stop_timeout)) interpret(copy);
    return readings_;
  }

 private:
  void read_without_stopping(pid_t pid, std::vector<ThreadId>& to_stop) {
    const std::optional<SleepingThread> main = copy_sleeping({pid, pid});
    const std::optional<ProcessStat> stat = read_stat(pid);
    if (!stat || stat->state == hosts::ProcessState::stopped || stat->state == hosts::ProcessState::traced)
      return;
    if (!main) {
      if (stat->state == hosts::ProcessState::running) to_stop.push_back({pid, pid});
      return;
    }
    if (!interpret(main->copy) && main->restarts && stat->state == hosts::ProcessState::sleeping)
      to_stop.push_back({pid, pid});

    // While the main thread sleeps, another may communicate for it.
    std::vector<pid_t> threads = list_ids(fmt::format("/proc/{}/task", pid));
    std::erase(threads, pid);
    if (threads.size() > kMaxThreads) threads.erase(threads.begin(), threads.end() - kMaxThreads);
    std::size_t running = 0;
    for (const pid_t thread : threads) {
      if (const std::optional<SleepingThread> other = copy_sleeping({pid, thread})) {
        interpret(other->copy);
      } else if (const auto state = read_stat(pid, thread);
                 state && state->state == hosts::ProcessState::running) {
        if (++running <= kMaxRunningThreads) to_stop.push_back({pid, thread});
      }
    }
  }

  /// False if the stack ends too early to say where the thread is.
  bool interpret(const ThreadCopy& copy) {
    const pid_t pid = copy.id.process;
    const bool main_thread = copy.id.thread == pid;
    Unwinder& unwinder = unwinders_.try_emplace(pid, pid, symbols_).first->second;
    const Stack stack = unwinder.unwind(copy);
    Reading& reading = readings_[pid];
    hosts::StackSample& sample = reading.sample;
    if (!main_thread && reading.operation.empty()) reading.operation = find_gloo_operation(stack.frames);

    if (const std::optional<LibraryCall> call = find_library_call(stack.frames, main_thread)) {
      if (call->caller == stack.frames.size()) {
        // The entry point itself may be beyond where the stack ends.
        if (main_thread && sample.place == hosts::Place::unknown && !call->polls)
          sample = {hosts::Place::library, call->name, {}, false, false};
        return false;
      }
      if (!main_thread && sample.place == hosts::Place::library) return true;
      CallerState state = CallerState::of(copy, stack, call->caller);
      const auto [before, first] = callers_.try_emplace(copy.id.thread);
      sample = {hosts::Place::library, call->name, unwinder.describe(stack, call->caller), call->polls,
                !first && state.differs(before->second)};
      before->second = std::move(state);
      reading.checked = call->checked;
      return true;
    }
    if (!main_thread || sample.place == hosts::Place::library) return true;

    // A library's frames are inside the program's, so one of the program's own settles it.
    const auto own = std::ranges::find_if(
        stack.frames, [](const StackFrame& frame) { return !is_runtime_file(frame.file); });
    const auto is_program = [](const StackFrame& frame) {
      return (frame.file.starts_with('/') &&
              frame.file.find(".so", frame.file.rfind('/')) == std::string::npos) ||
             frame.file.find("/libpython") != std::string::npos;
    };
    if (std::none_of(own, stack.frames.end(), is_program) && stack.frames.size() < kDeepStack) return false;
    const auto caller = static_cast<std::size_t>(own - stack.frames.begin());
    sample = {hosts::Place::outside, caller > 0 ? stack.frames[caller - 1].function : "",
              unwinder.describe(stack, caller), false, false};
    return true;
  }

  static constexpr std::size_t kDeepStack = 32;

  SymbolCache symbols_;
  std::map<pid_t, Unwinder> unwinders_;
  std::map<pid_t, CallerState> callers_;
  Readings readings_;
};

StackSampler::StackSampler() : reader_(std::make_shared<Reader>()) {}

void StackSampler::sample(std::vector<hosts::Process>& processes, Clock::time_point deadline) {
  if (!reader_) return;
  std::vector<pid_t> pids;
  for (const hosts::Process& process : processes) {
    if (process.identity) pids.push_back(static_cast<pid_t>(process.pid));
  }
  // Unwinding opens the job's libraries, which may be on the file server that it hangs on.
  auto readings = finish_by(
      deadline + kUnwindTimeout,
      [reader = reader_, pids, timeout = deadline - Clock::now()] { return reader->read(pids, timeout); });
  if (!readings) return reader_.reset();
  for (hosts::Process& process : processes) {
    Reader::Reading& reading = (*readings)[static_cast<pid_t>(process.pid)];
    if (!reading.checked) unchecked_.insert(reading.sample.call);
    if (reading.sample.call.starts_with("c10d::") && !reading.operation.empty()) {
      reading.sample.call += fmt::format(" ({})", reading.operation);
    }
    process.stacks.push_back(std::move(reading.sample));
  }
}

}  // namespace fabscope::capture
