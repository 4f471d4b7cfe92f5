#pragma once

#include <optional>
#include <string>

#include "dissectors/core/base/text.h"

namespace fabscope::cli {

/// Writes a line's time as tcpdump does for that many -t, with the space behind it.
class StampFormat {
 public:
  StampFormat(int style, bool nanoseconds) : style_(style), nanoseconds_(nanoseconds) {}

  void write(Time stamp, Text& line);

 private:
  void write_fraction(Duration time, Text& line) const;
  void write_interval(Duration interval, Text& line) const;

  int style_;
  bool nanoseconds_;
  std::optional<Time> reference_;
  // Converting to local time costs more than the rest of a line, so it is done once a second.
  std::int64_t cached_second_ = -1;
  std::string cached_text_;
};

}  // namespace fabscope::cli
