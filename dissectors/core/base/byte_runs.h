#pragma once

#include <cstring>

#include "dissectors/core/base/bytes.h"

namespace fabscope {

/// True if `bytes` has `byte` three times in a row, and seldom otherwise. It rules out compressed and
/// encrypted bytes before a search for a header, several times faster than memchr, which stops at every lone
/// match.
inline bool may_have_run(Bytes bytes, std::uint8_t byte) {
  constexpr std::size_t kBlock = 128;
  if (bytes.size() < kBlock) return true;
  // Wherever a run of three begins, it covers one of the 16-bit words.
  const auto pair = static_cast<std::uint16_t>(byte * 0x101U);
  const auto has_pair = [pair](const std::uint8_t* block) {
    std::uint16_t matches = 0;
    for (std::size_t at = 0; at < kBlock; at += 2) {  // the fixed count lets the compiler vectorise it
      std::uint16_t word = 0;
      std::memcpy(&word, block + at, sizeof word);
      matches = static_cast<std::uint16_t>(matches + (word == pair ? 1 : 0));
    }
    return matches != 0;
  };
  for (std::size_t at = 0; at + kBlock <= bytes.size(); at += kBlock) {
    if (has_pair(bytes.data() + at)) return true;
  }
  return has_pair(bytes.last(kBlock).data());
}

}  // namespace fabscope
