#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace fabscope {

using Bytes = std::span<const std::uint8_t>;

enum class ByteOrder : std::uint8_t { little, big };

/// Bytes as a capture holds them: `length` were on the wire, of which the first `captured.size()` were kept.
struct Payload {
  Bytes captured;
  std::size_t length = 0;

  static Payload whole(Bytes bytes) { return {bytes, bytes.size()}; }

  bool cut() const { return captured.size() < length; }
  Payload from(std::size_t offset) const {
    return {captured.subspan(std::min(offset, captured.size())), length - std::min(offset, length)};
  }
  Payload first(std::size_t count) const {
    return {captured.first(std::min(count, captured.size())), std::min(count, length)};
  }
};

inline std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}
inline Bytes as_bytes(std::string_view text) {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

/// Converts between the host's order and `order`, either way.
template <typename T>
constexpr T reorder(T value, ByteOrder order) {
  if ((order == ByteOrder::little) == (std::endian::native == std::endian::little)) return value;
  if constexpr (sizeof(T) == 2) return __builtin_bswap16(value);
  if constexpr (sizeof(T) == 4) return __builtin_bswap32(value);
  if constexpr (sizeof(T) == 8) return __builtin_bswap64(value);
  return value;
}

}  // namespace fabscope
