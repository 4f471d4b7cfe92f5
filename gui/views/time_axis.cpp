#include "gui/views/time_axis.h"

#include <QPainter>
#include <QWheelEvent>
#include <cmath>

#include "gui/views/theme.h"

namespace fabscope::gui {

void paint_ruler(QPainter& painter, const Ruler& ruler, const Scale& scale, const QRect& area,
                 const QRect& plot) {
  for (const Tick& tick : ruler.ticks) {
    const int x = qRound(scale.x(tick.time));
    painter.fillRect(QRect(x, plot.top(), 1, plot.height()), faded(theme().line, 0.5));
    painter.fillRect(QRect(x, area.top(), 1, area.height()), theme().line);
    const QString label = qt(tick.label);
    if (x + 4 + painter.fontMetrics().horizontalAdvance(label) > area.right()) continue;
    paint_text(painter, QRect(x + 4, area.top(), area.width(), area.height()), label, theme().dim);
  }
}

QRectF paint_stall(QPainter& painter, const Scale& scale, const QRectF& area, const Wait& wait, Time now) {
  const double left = std::floor(std::max(scale.x(wait.since.time), scale.left));
  const double right = std::min(scale.x(wait.ended.value_or(now)), scale.right());
  const QRectF band(left, area.top(), std::max(std::round(right - left), 2.0), area.height());
  const QColor colour = theme().of(wait.severity);
  painter.fillRect(band, faded(colour, 0.13));
  painter.fillRect(band, QBrush(faded(colour, 0.22), Qt::BDiagPattern));
  if (scale.range.contains(wait.since.time))
    painter.fillRect(QRectF(left, area.top(), 2, area.height()), colour);
  return band;
}

void navigate(Session& session, const Scale& scale, const QWheelEvent& event) {
  constexpr double kNotch = 120;
  const QPoint turn = event.angleDelta();
  if (std::abs(turn.x()) > std::abs(turn.y())) {
    const Duration shift = scale.duration(-turn.x() / kNotch * scale.width / 12);
    return session.set_view({scale.range.from + shift, scale.range.to + shift});
  }
  const double x = std::clamp(event.position().x(), scale.left, scale.right());
  session.zoom(scale.time(x), std::pow(0.7, turn.y() / kNotch));
}

}  // namespace fabscope::gui
