#pragma once

#include <QRect>
#include <vector>

#include "gui/model/session.h"
#include "gui/model/viewport.h"

class QPainter;

namespace fabscope::gui {

/// Where a finding was drawn, for clicks and tooltips.
struct Hotspot {
  QRectF area;
  std::uint32_t finding;
  PacketId packet;
};

/// Draws a vertical line through `area` for each of one direction's findings, and labels them in its top
/// `label_height`. With no lane, paints those of the whole capture.
void paint_annotations(QPainter& painter, const Session& session, const Scale& scale, const QRect& area,
                       int label_height, const Lane* lane, Side side, std::vector<Hotspot>& hotspots);

}  // namespace fabscope::gui
