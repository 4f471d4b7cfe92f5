#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "dissectors/core/base/result.h"
#include "dissectors/core/base/text.h"

namespace fabscope::cli {

enum ExitStatus : int { done = 0, failed = 1, wrong_usage = 2, fault_found = 3 };

enum class Style : std::uint8_t { plain, dim, bold, red, yellow, cyan };

struct Screen {
  std::size_t columns = 110;
  std::size_t rows = 40;
  bool colour = false;

  /// `text` in the style, or as it is without colour.
  std::string paint(Style style, std::string_view text) const;
};

std::string_view escape_sequence(Style style);

/// Buffered text on a file descriptor. A failed write is remembered, so a full disk is never a short file.
class Output {
 public:
  explicit Output(int descriptor);

  Text& text() { return text_; }
  /// Call after each line or group of lines.
  void flush_if_full() {
    if (text_.size() >= kBufferSize) flush();
  }
  void flush();

  bool terminal() const { return terminal_; }
  /// The terminal's size, with colour unless NO_COLOR is set; else a fixed size and none.
  const Screen& screen() const { return screen_; }
  bool broken() const { return error_ != 0; }
  /// Flushes, and says whether everything was written.
  Result<> finish();

 private:
  static constexpr std::size_t kBufferSize = 64 << 10;

  int descriptor_;
  bool terminal_;
  Screen screen_;
  Text text_;
  int error_ = 0;
};

/// Writes "PROGRAM: message" to standard error, as one line.
void tell(std::string_view message);

}  // namespace fabscope::cli
