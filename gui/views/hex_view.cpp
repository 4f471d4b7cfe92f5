#include "gui/views/hex_view.h"

#include <QPainter>

#include "gui/views/theme.h"

namespace fabscope::gui {

HexView::HexView() {
  setAccessibleName("Bytes");
  setFont(smaller(fixed_font()));
}

void HexView::show_bytes(std::vector<std::uint8_t> bytes, std::uint64_t length) {
  bytes_ = std::move(bytes);
  length_ = length;
  highlight({});
}

void HexView::highlight(Place place) {
  place_ = place;
  reveal(place.offset / per_row());
}

double HexView::cell() const { return QFontMetricsF(font()).horizontalAdvance('0'); }
std::size_t HexView::per_row() const { return width() > 76 * cell() ? 16 : 8; }

double HexView::digits_x(std::size_t column) const {
  const std::size_t gaps = column / 8;
  return static_cast<double>(7 + 3 * column + gaps) * cell();
}

double HexView::letter_x(std::size_t column) const {
  return digits_x(per_row()) + static_cast<double>(column) * cell();
}

QPoint HexView::byte_position(std::size_t offset) const {
  return {qRound(digits_x(offset % per_row()) + cell()), row_rect(offset / per_row()).center().y()};
}

RowView::Rows HexView::rows() const {
  return {0, (bytes_.size() + per_row() - 1) / per_row() + (length_ > bytes_.size() ? 1 : 0)};
}

void HexView::paint_row(QPainter& painter, const QRect& area, std::uint64_t row) {
  const std::size_t first = row * per_row();
  const auto box = [&](double x, double cells) {
    return QRectF(x, area.top(), cells * cell() + 1, area.height());
  };
  if (first >= bytes_.size()) {
    return paint_text(painter, box(cell(), 60),
                      qt(counted(length_ - bytes_.size(), "more byte") + " not kept"), theme().dim);
  }
  paint_text(painter, box(0, 5.5), QString("%1").arg(first, 4, 16, QChar('0')), theme().dim, Qt::AlignRight);
  for (std::size_t column = 0; column < per_row() && first + column < bytes_.size(); ++column) {
    const std::uint8_t byte = bytes_[first + column];
    if (first + column - place_.offset < place_.length) {
      painter.fillRect(box(digits_x(column) - cell() / 2, 3), palette().highlight());
      painter.fillRect(box(letter_x(column), 1), palette().highlight());
    }
    const bool printable = byte >= ' ' && byte < 0x7f;
    paint_text(painter, box(digits_x(column), 2), QString("%1").arg(byte, 2, 16, QChar('0')),
               byte == 0 ? theme().dim : theme().text);
    paint_text(painter, box(letter_x(column), 1), QChar(printable ? byte : '.'),
               printable ? theme().text : theme().dim);
  }
}

void HexView::choose(std::uint64_t row, int x) {
  if (x < 0) return reveal(row);
  for (std::size_t column = 0; column < per_row(); ++column) {
    const auto within = [&](double left, double cells) { return x >= left && x < left + cells * cell(); };
    const std::size_t offset = row * per_row() + column;
    if (offset < bytes_.size() && (within(digits_x(column), 3) || within(letter_x(column), 1))) {
      return on_byte_clicked(offset);
    }
  }
}

}  // namespace fabscope::gui
