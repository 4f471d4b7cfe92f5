#include "cli/fabdump/stamp_format.h"

#include <array>
#include <ctime>

namespace fabscope::cli {
namespace {

enum TimeStyle { time_of_day, no_time, unix_time, since_previous, date_and_time, since_first };

}  // namespace

void StampFormat::write_fraction(Duration time, Text& line) const {
  const auto nanos = static_cast<std::uint64_t>((time % 1s).count());
  (nanoseconds_ ? line.digits(nanos, 9) : line.digits(nanos / 1000, 6)) << ' ';
}

void StampFormat::write_interval(Duration interval, Text& line) const {
  line << (interval < 0ns ? '-' : ' ');
  interval = std::chrono::abs(interval);
  const auto seconds = static_cast<std::uint64_t>(interval / 1s);
  if (seconds < 36'000) line << '0';
  line << seconds / 3600 << ':';
  line.digits(seconds / 60 % 60, 2) << ':';
  line.digits(seconds % 60, 2) << '.';
  write_fraction(interval, line);
}

void StampFormat::write(Time stamp, Text& line) {
  if (style_ == no_time) return;
  if (style_ == since_previous || style_ >= since_first) {
    write_interval(stamp - reference_.value_or(stamp), line);
    if (style_ == since_previous || !reference_) reference_ = stamp;
    return;
  }
  const std::time_t second = stamp.time_since_epoch() / 1s;
  if (second != cached_second_) {
    cached_second_ = second;
    std::tm local{};
    std::array<char, 32> text{};
    std::strftime(text.data(), text.size(), style_ == date_and_time ? "%F %T." : "%T.",
                  localtime_r(&second, &local));
    cached_text_ = style_ == unix_time ? std::to_string(second) + '.' : text.data();
  }
  write_fraction(stamp.time_since_epoch(), line << cached_text_);
}

}  // namespace fabscope::cli
