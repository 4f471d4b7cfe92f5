#pragma once

#include <QWidget>
#include <vector>

#include "gui/model/columns.h"
#include "gui/model/session.h"

namespace fabscope::gui {

/// The whole capture in a strip: its traffic, its trouble, and the part that the timeline shows.
class Overview : public QWidget {
 public:
  explicit Overview(Session& session);

  Scale scale() const;

 private:
  struct Column {
    std::uint64_t messages = 0;

    std::optional<Severity> flag;
  };

  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;

  void invalidate();
  void measure();
  void add_trouble(const Trouble& trouble);
  void paint_columns(QPainter& painter) const;

  Session& session_;
  std::vector<Column> columns_;  ///< empty when they must be measured again
  std::optional<StallColumns> stalls_;
  int pressed_x_ = 0;
  std::optional<Interval> carried_;  ///< the view as it was when it was picked up
};

}  // namespace fabscope::gui
