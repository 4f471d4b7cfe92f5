#include "cli/common/out_of_memory.h"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>
#include <system_error>

#include "cli/common/output.h"

namespace fabscope::cli {
namespace {

std::terminate_handler default_terminate = nullptr;

/// Says so if the exception being handled means that. Allocates nothing.
bool report_out_of_memory() {
  const char* message = nullptr;
  try {
    throw;
  } catch (const std::bad_alloc&) {
    message = "out of memory";
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::resource_unavailable_try_again) return false;
    message = "out of memory or threads";  // pthread_create() does not say which
  } catch (...) {
    return false;
  }
  std::fprintf(stderr, "%s: %s; raise the limit ('ulimit -a'), or give it less to do\n",
               program_invocation_short_name, message);
  return true;
}

/// For other threads, destructors and noexcept functions.
[[noreturn]] void on_terminate() {
  if (std::current_exception() && report_out_of_memory()) {
    std::fflush(nullptr);
    std::_Exit(ExitStatus::failed);
  }
  default_terminate();
  std::abort();
}

}  // namespace

int run_guarded(int (*program)(int, char**), int argc, char** argv) {
  default_terminate = std::set_terminate(on_terminate);
  try {
    return program(argc, argv);
  } catch (const std::bad_alloc&) {
    // Unlike on_terminate(), this has run the destructors, which restore the terminal and end children.
    report_out_of_memory();
    return ExitStatus::failed;
  }
}

}  // namespace fabscope::cli
