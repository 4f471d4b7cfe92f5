#pragma once

#include <QWidget>

#include "gui/model/columns.h"
#include "gui/model/session.h"

namespace fabscope::gui {

/// Sequence numbers over the timeline's stretch of time, between the acknowledged line and the window's edge,
/// as tcptrace draws them.
class SequencePlot : public QWidget {
 public:
  explicit SequencePlot(Session& session);

 private:
  /// The visible sequence numbers, minus their direction's origin.
  struct Numbers {
    double low = 0;
    double high = 0;
    QRect plot;

    double y(double number) const { return plot.bottom() - (number - low) / (high - low) * plot.height(); }
  };

  void paintEvent(QPaintEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;

  QRect plot() const;
  Scale scale() const;
  std::optional<Numbers> fit(const Columns& columns, Side side) const;
  void paint_axes(QPainter& painter, const Numbers& numbers, const Lane& lane, Side side) const;
  void paint_lines(QPainter& painter, const Numbers& numbers, const Columns& columns, Side side,
                   bool window) const;
  void paint_sends(QPainter& painter, const Numbers& numbers, const Columns& columns, Side side) const;

  Session& session_;
  int pressed_x_ = 0;
  Interval pressed_view_;
};

}  // namespace fabscope::gui
