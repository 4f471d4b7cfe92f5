#pragma once

#include <array>

#include "gui/model/session.h"
#include "gui/views/row_view.h"

namespace fabscope::gui {

/// The messages that pass the filter, a line each as fabdump prints them.
class MessageList : public RowView {
 public:
  explicit MessageList(Session& session);

  Rows rows() const override;
  std::optional<std::uint64_t> current() const override;

 private:
  using Cells = std::array<QString, 6>;

  int row_height() const override { return fontMetrics().height() + 4; }
  int header_height() const override { return row_height() + 3; }
  void paint_header(QPainter& painter, const QRect& area) override;
  void prepare(Rows visible) override;
  void paint_row(QPainter& painter, const QRect& area, std::uint64_t row) override;
  void choose(std::uint64_t row, int x) override;
  QString row_text(std::uint64_t row) const override;
  QString empty_text() const override;

  Cells cells_of(std::uint64_t row) const;
  void paint_cells(QPainter& painter, const QRect& area, const Cells& cells, const QColor& last) const;
  void show_selection();

  Session& session_;
  std::array<int, 5> widths_{};  ///< they only grow, so that columns hold still while scrolling
  std::uint64_t first_visible_ = 0;
  std::vector<Cells> visible_;
};

}  // namespace fabscope::gui
