// Which frames of a stack belong to a communication library.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace fabscope::capture {

struct StackFrame {
  std::string function;  ///< demangled, without its parameters; empty if it has no symbol
  std::string file;      ///< the path of the program or library
};

struct LibraryCall {
  std::string name;
  std::size_t caller = 0;  ///< the first frame beyond the library; the count of frames if there is none
  bool polls = false;
  bool checked = false;  ///< the library's entry in the table was checked against the real thing
};

/// `path` may have other text in front, as in a line of /proc/PID/maps.
bool is_library_file(std::string_view path);

/// Whether it is the C or C++ runtime, or the kernel's page.
bool is_runtime_file(std::string_view path);

/// The call that a thread is in, from its frames, the innermost first. The libraries' own threads are in them
/// for good, so any thread but the main one counts only in a call that a program makes.
std::optional<LibraryCall> find_library_call(std::span<const StackFrame> frames, bool main_thread);

/// The collective that one of Gloo's threads carries out for the main one; empty if none.
std::string find_gloo_operation(std::span<const StackFrame> frames);

}  // namespace fabscope::capture
