#pragma once

#include <cstdint>

namespace fabscope {

/// Arithmetic on sequence numbers that wrap after `kBits` bits. Two numbers compare by the shorter way round.
template <unsigned kBits>
struct Sequence {
  static_assert(kBits >= 2 && kBits < 64);
  static constexpr std::uint64_t kCount = std::uint64_t{1} << kBits;

  static constexpr std::uint64_t wrap(std::uint64_t number) { return number & (kCount - 1); }
  /// How far `to` is ahead of `from`; negative if it is behind.
  static constexpr std::int64_t distance(std::uint64_t from, std::uint64_t to) {
    return static_cast<std::int64_t>(wrap(to - from + kCount / 2)) - static_cast<std::int64_t>(kCount / 2);
  }
  /// The position nearest to `near` that reads `number` on the wire. Positions never wrap.
  static constexpr std::int64_t unwrap(std::uint64_t number, std::int64_t near) {
    return near + distance(static_cast<std::uint64_t>(near), number);
  }
};

}  // namespace fabscope
