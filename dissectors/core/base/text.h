#pragma once

#include <algorithm>
#include <charconv>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

#include "dissectors/core/base/time.h"

namespace fabscope {

/// Written as 0x1f.
struct Hex {
  std::uint64_t value;
};
/// Written as 00ff1f.
struct HexBytes {
  std::span<const std::uint8_t> bytes;
};
/// Text from a packet: control characters, invalid UTF-8 and direction overrides are written as \xNN.
struct Escaped {
  std::string_view raw;
};

/// An append-only buffer for the line that is printed for every packet, where a format string costs more
/// than the decoding does. Everything rarer uses fmt.
class Text {
 public:
  Text& operator<<(std::string_view text) {
    if (!text.empty()) std::memcpy(extend(text.size()), text.data(), text.size());
    return *this;
  }
  template <std::size_t N>
  Text& operator<<(const char (&literal)[N]) {
    return *this << std::string_view(literal, N - 1);
  }
  Text& operator<<(char character) {
    *extend(1) = character;
    return *this;
  }
  template <std::integral T>
  Text& operator<<(T number) {
    if constexpr (std::is_signed_v<T>) {
      if (number < 0) return (*this << '-').decimal(0 - static_cast<std::uint64_t>(number));
    }
    return decimal(static_cast<std::uint64_t>(number));
  }
  Text& operator<<(Hex number);
  Text& operator<<(HexBytes hex);
  Text& operator<<(Escaped text);
  /// Three significant digits and a unit, such as "12.4 s" or "87.0 us".
  Text& operator<<(Duration duration);
  /// `text` between two of `quote`.
  Text& enclosed(char quote, std::string_view text) {
    char* start = extend(text.size() + 2);
    start[0] = start[text.size() + 1] = quote;
    std::copy(text.begin(), text.end(), start + 1);
    return *this;
  }
  /// The last `width` digits of `number`, with leading zeros.
  Text& digits(std::uint64_t number, std::size_t width);

  std::string_view view() const { return {storage_.data(), size_}; }
  std::string str() const { return std::string(view()); }
  std::size_t size() const { return size_; }
  void clear() { size_ = 0; }

 private:
  Text& decimal(std::uint64_t number);
  char* room(std::size_t count) {
    if (storage_.size() - size_ < count) [[unlikely]] {
      grow(count);
    }
    return storage_.data() + size_;
  }
  char* extend(std::size_t count) {
    char* start = room(count);
    size_ += count;
    return start;
  }
  void grow(std::size_t count);

  std::string storage_;
  std::size_t size_ = 0;
};

std::string escaped(std::string_view raw);
std::string duration_text(Duration duration);
/// "1 packet", "2 packets".
std::string counted(std::uint64_t count, std::string_view noun);
/// "once", "2 times".
std::string times(std::uint64_t count);

}  // namespace fabscope
