#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "capture/host/library_frames.h"
#include "capture/host/thread_copy.h"

struct Dwfl;
struct Dwfl_Frame;

namespace fabscope::capture {

/// The innermost frame first.
struct Stack {
  std::vector<StackFrame> frames;
  std::vector<std::uint64_t> addresses;  ///< of each frame's call
  std::vector<Registers> registers;
};

/// Names that were looked up, by file and offset. Ranks run the same code, and a look-up reads a whole table.
struct SymbolCache {
  std::map<std::pair<std::string, std::uint64_t>, std::string> functions;
  std::map<std::pair<std::string, std::uint64_t>, std::string> lines;
};

/// Unwinds copies of one process's threads, with elfutils. It reads the files that the process has mapped,
/// and neither separate debug files nor debuginfod.
class Unwinder {
 public:
  Unwinder(pid_t pid, SymbolCache& cache);
  Unwinder(const Unwinder&) = delete;
  ~Unwinder();

  Stack unwind(const ThreadCopy& copy);
  /// "main (ring.c:12)", or as much of that as is known.
  std::string describe(const Stack& stack, std::size_t frame);

 private:
  struct Callbacks;

  pid_t pid_;
  SymbolCache& cache_;
  Dwfl* session_;
  const ThreadCopy* copy_ = nullptr;
  Stack stack_;
};

}  // namespace fabscope::capture
