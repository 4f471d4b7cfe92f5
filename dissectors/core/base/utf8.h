#pragma once

#include <string>
#include <string_view>

namespace fabscope {

bool is_utf8(std::string_view text);
/// `text` with U+FFFD for each run of bytes that is no character.
std::string repair_utf8(std::string_view text);
/// The bytes of the character that starts `text`, or 0 if it is invalid or would act on a terminal.
std::size_t printable_length(std::string_view text);

/// The terminal columns that `text` takes.
std::size_t display_width(std::string_view text);
/// As much of `text` as fits `width` columns.
std::string_view fit_width(std::string_view text, std::size_t width);

}  // namespace fabscope
