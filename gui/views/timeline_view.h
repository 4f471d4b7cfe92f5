#pragma once

#include <QAbstractScrollArea>

#include "gui/views/annotation_painter.h"
#include "gui/views/lane_layout.h"

namespace fabscope::gui {

/// A lane for each conversation over one time axis, and the mouse and keys that move through it.
class TimelineView : public QAbstractScrollArea {
 public:
  explicit TimelineView(Session& session);

  Scale scale() const;
  const LaneLayout& lanes() const { return layout_; }
  /// Where the mark of a message is, in the viewport.
  QPoint position_of(MessageRef message) const;
  QString tooltip_at(QPoint position) const;

 private:
  struct Drag {
    QPoint from;
    Scale scale;
    int scrolled = 0;
    bool selects_range = false;
    bool moved = false;
  };

  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  bool viewportEvent(QEvent* event) override;

  QRect plot() const;
  int scrolled() const;
  const Band* band_at(QPoint position) const;
  const Hotspot* hotspot_at(QPoint position) const;
  std::optional<MessageRef> message_at(QPoint position, const Band& band) const;
  QString track_tooltip(const Track& track, Time time) const;
  QString direction_tooltip(QPoint position, const Band& band) const;
  void arrange();
  void reveal_selection();
  void click(QPoint position);
  void step_lane(int direction);
  void step_message(int direction);

  Session& session_;
  LaneLayout layout_;
  int names_width_ = 0;
  std::vector<Hotspot> hotspots_;
  std::optional<Drag> drag_;
};

}  // namespace fabscope::gui
