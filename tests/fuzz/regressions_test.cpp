#include <filesystem>
#include <fstream>

#include <gtest/gtest.h>

#include "tests/fuzz/targets.h"

namespace fabscope::fuzz {
namespace {

// A file's name is its target, a dash, and what it broke.
TEST(FuzzRegressions, InputsThatOnceFailedKeepEveryPromise) {
  for (const auto& entry : std::filesystem::directory_iterator(FABSCOPE_REGRESSIONS)) {
    const std::string name = entry.path().filename();
    const Target target = find_target(name.substr(0, name.find('-')));
    ASSERT_NE(target, nullptr) << name;
    std::ifstream file(entry.path(), std::ios::binary);
    const std::string input(std::istreambuf_iterator<char>(file), {});
    EXPECT_NO_THROW(target(as_bytes(input))) << name;
  }
}

}  // namespace
}  // namespace fabscope::fuzz
