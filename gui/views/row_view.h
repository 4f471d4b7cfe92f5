#pragma once

#include <QAbstractScrollArea>
#include <cstdint>
#include <optional>

namespace fabscope::gui {

/// Rows of one height that are painted on demand. Unlike Qt's item views it keeps nothing for a row, so ten
/// million cost what ten do.
class RowView : public QAbstractScrollArea {
 public:
  struct Rows {
    std::uint64_t first = 0;
    std::uint64_t limit = 0;

    bool has(std::uint64_t row) const { return first <= row && row < limit; }
  };

  virtual Rows rows() const = 0;
  virtual std::optional<std::uint64_t> current() const = 0;
  /// In the viewport's coordinates.
  QRect row_rect(std::uint64_t row) const;

 protected:
  RowView();

  virtual int row_height() const = 0;
  virtual int header_height() const { return 0; }
  virtual void paint_header(QPainter& /*painter*/, const QRect& /*area*/) {}
  virtual void prepare(Rows /*visible*/) {}
  virtual void paint_row(QPainter& painter, const QRect& area, std::uint64_t row) = 0;
  /// By a click at `x`, or by a key with `x` at -1.
  virtual void choose(std::uint64_t row, int x) = 0;
  /// For the tooltip and the clipboard.
  virtual QString row_text(std::uint64_t /*row*/) const { return {}; }
  virtual QString empty_text() const { return {}; }

  /// Call when rows() has changed.
  void refresh();
  /// Scrolls to the row unless it is visible.
  void reveal(std::uint64_t row);
  void reveal_current();

  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  bool viewportEvent(QEvent* event) override;

 private:
  int page() const;
  std::uint64_t top() const;
  std::optional<std::uint64_t> row_at(int y) const;

  std::uint64_t first_ = 0;  ///< the row that the scroll bar counts from
};

}  // namespace fabscope::gui
