#pragma once

#include <cstdint>

#include "dissectors/core/base/byte_writer.h"

namespace fabscope::probe {

/// Payloads that both ends can work out from the seed. Each is a window onto one run of random bytes, so
/// sending copies nothing, checking is one comparison, and a payload in another's place does not pass.
class Pattern {
 public:
  Pattern(std::uint32_t seed, std::size_t longest);

  static std::size_t offset(std::uint64_t number) { return number % kOffsets; }
  /// Empty if `size` is above the longest.
  Bytes payload(std::uint64_t number, std::size_t size) const;
  bool matches(std::uint64_t number, Bytes received) const;
  Bytes all() const { return bytes_; }

 private:
  static constexpr std::size_t kOffsets = 4093;

  Buffer bytes_;
};

}  // namespace fabscope::probe
