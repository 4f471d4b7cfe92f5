#include "probe/base/pattern.h"

#include <random>

namespace fabscope::probe {

Pattern::Pattern(std::uint32_t seed, std::size_t longest) : bytes_(longest + kOffsets) {
  std::mt19937 random(seed);
  for (std::uint8_t& byte : bytes_) byte = static_cast<std::uint8_t>(random());
}

Bytes Pattern::payload(std::uint64_t number, std::size_t size) const {
  return size <= bytes_.size() - kOffsets ? all().subspan(offset(number), size) : Bytes();
}

bool Pattern::matches(std::uint64_t number, Bytes received) const {
  return as_text(received) == as_text(payload(number, received.size()));
}

}  // namespace fabscope::probe
