#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace fabscope {

/// Empty unless all of `text` is a number that fits.
template <typename T>
std::optional<T> parse_number(std::string_view text, int base = 10) {
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

}  // namespace fabscope
