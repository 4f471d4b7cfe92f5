#include "cli/common/output.h"

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include <sys/ioctl.h>
#include <unistd.h>

namespace fabscope::cli {

std::string_view escape_sequence(Style style) {
  switch (style) {
    case Style::plain: return "\033[0m";
    case Style::dim: return "\033[2m";
    case Style::bold: return "\033[1m";
    case Style::red: return "\033[1;31m";
    case Style::yellow: return "\033[33m";
    case Style::cyan: return "\033[36m";
  }
  return {};
}

std::string Screen::paint(Style style, std::string_view text) const {
  if (!colour || style == Style::plain) return std::string(text);
  return fmt::format("{}{}{}", escape_sequence(style), text, escape_sequence(Style::plain));
}

Output::Output(int descriptor) : descriptor_(descriptor), terminal_(isatty(descriptor) != 0) {
  if (!terminal_) return;
  const char* no_colour = std::getenv("NO_COLOR");
  const char* kind = std::getenv("TERM");
  screen_.colour =
      (no_colour == nullptr || *no_colour == '\0') && (kind == nullptr || std::string_view(kind) != "dumb");
  if (winsize size{}; ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 && size.ws_row > 0) {
    screen_.columns = size.ws_col;
    screen_.rows = size.ws_row;
  }
}

void Output::flush() {
  for (std::string_view rest = text_.view(); !rest.empty() && error_ == 0;) {
    const ssize_t written = write(descriptor_, rest.data(), rest.size());
    if (written >= 0) rest.remove_prefix(static_cast<std::size_t>(written));
    if (written < 0 && errno != EINTR) error_ = errno;
  }
  text_.clear();
}

Result<> Output::finish() {
  flush();
  if (error_ != 0) return failure("cannot write the output: {}", std::strerror(error_));
  return {};
}

void tell(std::string_view message) {
  std::fputs(fmt::format("{}: {}\n", program_invocation_short_name, escaped(message)).c_str(), stderr);
}

}  // namespace fabscope::cli
