#pragma once

#include <QSplitter>

#include "gui/model/session.h"
#include "gui/views/row_view.h"

class QTextEdit;

namespace fabscope::gui {

/// Findings, worst first. Choosing one zooms to it.
class FindingList : public RowView {
 public:
  explicit FindingList(Session& session);

  Rows rows() const override;
  std::optional<std::uint64_t> current() const override;
  QSize sizeHint() const override;
  /// Goes to the next finding, or with -1 to the one before.
  void step(int direction);

 private:
  int row_height() const override { return 2 * fontMetrics().height() + 9; }
  void paint_row(QPainter& painter, const QRect& area, std::uint64_t row) override;
  void choose(std::uint64_t row, int x) override;
  QString row_text(std::uint64_t row) const override;
  QString empty_text() const override { return "No findings"; }

  const Finding& at(std::uint64_t row) const { return session_.document()->summary().findings[row]; }

  Session& session_;
};

/// The list, over the evidence, advice and meaning of the finding that was chosen last.
class FindingsPanel : public QSplitter {
 public:
  explicit FindingsPanel(Session& session);

  FindingList& list() { return *list_; }

 private:
  void changeEvent(QEvent* event) override;
  void explain();

  Session& session_;
  FindingList* list_;
  QTextEdit* text_;
  std::optional<std::uint32_t> explained_;
  std::string evidence_;
};

}  // namespace fabscope::gui
