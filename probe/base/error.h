#pragma once

#include <cerrno>
#include <cstring>
#include <new>
#include <stdexcept>
#include <system_error>

#include "dissectors/core/base/result.h"

namespace fabscope::probe {

/// Nearly every step of a run is I/O whose failure ends it. So inside probe/ a failure is thrown, and the
/// functions that front ends call turn it into a Result with attempt().
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

/// Passes on what a system call returned, or fails with "cannot `what`: reason".
template <typename T>
T checked(T returned, std::string_view what) {
  if (returned < 0) fail("cannot {}: {}", what, std::strerror(errno));
  return returned;
}

template <typename T>
T value_of(Result<T> result) {
  if (!result) throw Error(result.error());
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

template <typename Work>
auto attempt(Work&& work) -> Result<decltype(work())> {
  try {
    if constexpr (std::is_void_v<decltype(work())>) {
      work();
      return {};
    } else {
      return work();
    }
  } catch (const Error& error) {
    return failure("{}", error.what());
  } catch (const std::bad_alloc&) {
    return failure("out of memory");
  } catch (const std::system_error& error) {  // from starting a thread
    return failure("out of memory or threads: {}", error.what());
  }
}

}  // namespace fabscope::probe
