#pragma once

#include <functional>
#include <vector>

#include "dissectors/core/model/field_tree.h"
#include "gui/views/row_view.h"

namespace fabscope::gui {

/// A message's bytes, with one field's marked.
class HexView : public RowView {
 public:
  HexView();

  /// `length` is the message's own, of which `bytes` were kept.
  void show_bytes(std::vector<std::uint8_t> bytes, std::uint64_t length);
  void highlight(Place place);
  Place highlighted() const { return place_; }
  /// The middle of a byte's digits, in the viewport.
  QPoint byte_position(std::size_t offset) const;

  Rows rows() const override;
  std::optional<std::uint64_t> current() const override { return std::nullopt; }

  std::function<void(std::size_t offset)> on_byte_clicked;

 private:
  int row_height() const override { return fontMetrics().height() + 1; }
  void paint_row(QPainter& painter, const QRect& area, std::uint64_t row) override;
  void choose(std::uint64_t row, int x) override;

  std::size_t per_row() const;
  double cell() const;
  double digits_x(std::size_t column) const;
  double letter_x(std::size_t column) const;

  std::vector<std::uint8_t> bytes_;
  std::uint64_t length_ = 0;
  Place place_;
};

}  // namespace fabscope::gui
