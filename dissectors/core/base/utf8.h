#pragma once

#include <array>
#include <bit>
#include <string_view>

namespace fabscope {

struct Utf8Character {
  char32_t code = 0;
  std::size_t length = 0;  ///< 0 if the bytes are not valid UTF-8
};

/// `text` is not empty.
inline Utf8Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {lead, 1};
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return {};
  char32_t code = lead & (0x7fU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return {};
    code = code << 6 | static_cast<char32_t>(next & 0x3f);
  }
  constexpr std::array<char32_t, 5> kLeastOfLength{0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  return {code, code >= kLeastOfLength[length] && code <= 0x10ffff && !surrogate ? length : 0};
}

inline bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const std::size_t length = first_character(text).length;
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

}  // namespace fabscope
