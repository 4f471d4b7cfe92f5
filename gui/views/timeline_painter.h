#pragma once

#include <QFont>
#include <vector>

#include "gui/views/annotation_painter.h"
#include "gui/views/lane_layout.h"
#include "gui/views/strips.h"

namespace fabscope::gui {

/// Paints the timeline once: bands, their names in the gutter, the ruler and the selection.
class TimelinePainter {
 public:
  /// `plot` is the part below the ruler and right of the gutter; `scrolled` is the height at its top.
  TimelinePainter(QPainter& painter, const Session& session, const LaneLayout& layout, const Scale& scale,
                  const QRect& plot, int scrolled);

  std::vector<Hotspot> paint();

 private:
  QRect area_of(const Band& band) const;
  QRect gutter_of(const QRect& area) const;
  void paint_band(const Band& band);
  void paint_global_annotations(const Band& band, const QRect& area);
  void paint_host(const QRect& area, const HostGroup& group);
  void paint_direction(const Band& band, const QRect& area);
  void paint_names(const Band& band, const QRect& gutter, int reserved);
  void paint_time_lines();
  void paint_resend_link(const QRect& marks, MessageRef resend);
  void paint_selection();
  void paint_range();

  QPainter& painter_;
  const Session& session_;
  const Document& document_;
  const LaneLayout& layout_;
  const Scale& scale_;
  QRect plot_;
  int scrolled_;
  QFont font_;
  StripPainter strips_;
  std::optional<std::pair<std::size_t, Columns>> columns_;  ///< of the last lane, for its other direction
  std::vector<Hotspot> hotspots_;
};

/// The length of the selected range, and what the selected lane, or else all, carried in it.
QString range_text(const Session& session);

}  // namespace fabscope::gui
