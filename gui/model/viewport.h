#pragma once

#include <string>
#include <vector>

#include "gui/model/interval.h"

namespace fabscope::gui {

/// Maps a stretch of time to `width` pixels that begin at `left`.
struct Scale {
  Interval range;
  double left = 0;
  double width = 1;

  double right() const { return left + width; }
  double nanoseconds_a_pixel() const { return static_cast<double>(range.length().count()) / width; }
  /// A time outside the range maps to just outside the pixels, so that no coordinate is ever huge.
  double x(Time time) const {
    const double offset = static_cast<double>((time - range.from).count()) / nanoseconds_a_pixel();
    return left + std::clamp(offset, -8.0, width + 8);
  }
  Duration duration(double pixels) const;
  Time time(double at_x) const { return range.from + duration(at_x - left); }
};

/// The widest view of a capture.
Interval with_margin(Interval bounds);
/// `wanted`, moved and cut to the capture's `bounds` with a margin, and no shorter than 20 ns.
Interval confined(Interval wanted, Interval bounds);
/// `factor` times as long, with `anchor` staying where it is.
Interval zoomed(Interval range, Time anchor, double factor, Interval bounds);

struct Tick {
  Time time;
  std::string label;
};
struct Ruler {
  std::string base;  ///< what the labels are added to, when they would be long without it
  std::vector<Tick> ticks;
};
/// Round times since `origin`, at least `spacing` pixels apart.
Ruler make_ruler(const Scale& scale, Time origin, double spacing);

/// "1.50 MB".
std::string bytes_text(double bytes);

}  // namespace fabscope::gui
