#pragma once

#include <map>

#include "gui/model/session.h"
#include "gui/views/row_view.h"

namespace fabscope::gui {

/// The selected conversation as arrows between its two parties, a step for each message.
class Ladder : public RowView {
 public:
  explicit Ladder(Session& session);

  Rows rows() const override;
  std::optional<std::uint64_t> current() const override;

 private:
  struct FinalRow {
    std::string title;
    std::string evidence;
    Severity severity;
    Side side;
    Time time;
  };

  int row_height() const override { return fontMetrics().height() + 13; }
  int header_height() const override { return fontMetrics().height() + 7; }
  void paint_header(QPainter& painter, const QRect& area) override;
  void prepare(Rows visible) override;
  void paint_row(QPainter& painter, const QRect& area, std::uint64_t row) override;
  void choose(std::uint64_t row, int x) override;
  QString row_text(std::uint64_t row) const override;
  QString empty_text() const override { return "Select a lane or a message"; }

  const Lane* lane() const;
  /// An extra last row: a stall that has not ended, or else a finding later than the last message.
  std::optional<FinalRow> final_row() const;
  const FindingMarker* marker_of(PacketId packet) const;
  QRectF between_lifelines(const QRect& area) const;
  void paint_step(QPainter& painter, const QRect& area, std::uint64_t row) const;
  void show_selection();

  Session& session_;
  std::map<PacketId, bool>
      resent_;  ///< visible originals, and whether their resend shows that they were lost
};

}  // namespace fabscope::gui
