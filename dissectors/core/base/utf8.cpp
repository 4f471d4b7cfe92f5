#include "dissectors/core/base/utf8.h"

#include <algorithm>

#include <utf8proc.h>

namespace fabscope {
namespace {

struct Character {
  utf8proc_int32_t code = -1;
  std::size_t length = 1;

  bool valid() const { return code >= 0; }
  std::size_t width() const { return valid() ? static_cast<std::size_t>(utf8proc_charwidth(code)) : 1; }
};

Character first_character(std::string_view text) {
  utf8proc_int32_t code = 0;
  const auto length =
      utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
  return length > 0 ? Character{code, static_cast<std::size_t>(length)} : Character{};
}

/// Unicode 3.9 replaces the start of a character that was cut short as a whole, not byte by byte.
std::size_t invalid_length(std::string_view text) {
  for (std::size_t length = std::min<std::size_t>(text.size(), 3); length > 1; --length) {
    if (first_character(std::string(text.substr(0, length)) + "\x80\x80").length > length) return length;
  }
  return 1;
}

}  // namespace

bool is_utf8(std::string_view text) {
  for (Character next; !text.empty(); text.remove_prefix(next.length)) {
    if (next = first_character(text); !next.valid()) return false;
  }
  return true;
}

std::string repair_utf8(std::string_view text) {
  std::string repaired;
  while (!text.empty()) {
    const Character next = first_character(text);
    repaired += next.valid() ? text.substr(0, next.length) : "\ufffd";
    text.remove_prefix(next.valid() ? next.length : invalid_length(text));
  }
  return repaired;
}

std::size_t printable_length(std::string_view text) {
  const auto [code, length] = first_character(text);
  const bool invalid_or_control = code < 0x20 || (code >= 0x7f && code < 0xa0);
  const bool reorders_or_breaks = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return invalid_or_control || reorders_or_breaks ? 0 : length;
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  for (Character next; !text.empty(); text.remove_prefix(next.length)) {
    next = first_character(text);
    width += next.width();
  }
  return width;
}

std::string_view fit_width(std::string_view text, std::size_t width) {
  std::size_t length = 0;
  while (length < text.size()) {
    const Character next = first_character(text.substr(length));
    if (next.width() > width) break;
    width -= next.width();
    length += next.length;
  }
  return text.substr(0, length);
}

}  // namespace fabscope
