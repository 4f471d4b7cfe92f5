// The libFuzzer program. FABSCOPE_FUZZ_TARGET chooses the target; run.py sets it.
#include <cstdlib>
#include <stdexcept>

#include "tests/fuzz/targets.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const name = std::getenv("FABSCOPE_FUZZ_TARGET");
  static const fabscope::fuzz::Target target = fabscope::fuzz::find_target(name == nullptr ? "" : name);
  if (target == nullptr) throw std::invalid_argument("set FABSCOPE_FUZZ_TARGET to a name in targets.cpp");
  target({data, size});
  return 0;
}
