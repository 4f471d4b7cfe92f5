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

/// Pins one direction's findings down `area`, and names them in the first `label_height` of it.
/// With no lane, paints those of the whole capture.
void paint_trouble(QPainter& painter, const Session& session, const Scale& scale, const QRect& area,
                   int label_height, const Lane* lane, Side side, std::vector<Hotspot>& hotspots);

}  // namespace fabscope::gui
