#include "gui/views/row_view.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QKeyEvent>
#include <QPainter>
#include <QScrollBar>
#include <QToolTip>

#include "gui/views/theme.h"

namespace fabscope::gui {

RowView::RowView() {
  setFrameShape(QFrame::NoFrame);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
}

int RowView::page() const { return std::max((viewport()->height() - header_height()) / row_height(), 1); }

std::uint64_t RowView::top() const {
  return first_ + static_cast<std::uint64_t>(verticalScrollBar()->value());
}

QRect RowView::row_rect(std::uint64_t row) const {
  return {0, header_height() + static_cast<int>(row - top()) * row_height(), viewport()->width(),
          row_height()};
}

std::optional<std::uint64_t> RowView::row_at(int y) const {
  const std::uint64_t row = top() + static_cast<std::uint64_t>((y - header_height()) / row_height());
  return y >= header_height() && rows().has(row) ? std::optional(row) : std::nullopt;
}

void RowView::refresh() {
  const Rows all = rows();
  const std::uint64_t kept = std::clamp(top(), all.first, all.limit);
  first_ = all.first;
  verticalScrollBar()->setRange(0, std::max(static_cast<int>(all.limit - all.first) - page(), 0));
  verticalScrollBar()->setPageStep(page());
  verticalScrollBar()->setValue(static_cast<int>(kept - first_));
  viewport()->update();
}

void RowView::reveal(std::uint64_t row) {
  refresh();
  if (!rows().has(row)) return;
  QScrollBar& bar = *verticalScrollBar();
  const int place = static_cast<int>(row - first_);
  if (place == bar.value() - 1) return bar.setValue(place);
  if (place == bar.value() + page()) return bar.setValue(bar.value() + 1);
  if (place < bar.value() || place > bar.value() + page()) bar.setValue(place - page() / 2);
}

void RowView::reveal_current() {
  if (const auto row = current()) return reveal(*row);
  refresh();
}

void RowView::resizeEvent(QResizeEvent* /*event*/) { reveal_current(); }

void RowView::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(viewport());
  const Rows all = rows();
  const Rows visible{std::max(top(), all.first),
                     std::min(top() + static_cast<std::uint64_t>(page()) + 1, all.limit)};
  if (all.first == all.limit) {
    painter.setPen(theme().dim);
    return painter.drawText(viewport()->rect(), Qt::AlignCenter | Qt::TextWordWrap, empty_text());
  }
  prepare(visible);
  const std::optional<std::uint64_t> chosen = current();
  for (std::uint64_t row = visible.first; row < visible.limit; ++row) {
    if (row == chosen)
      painter.fillRect(row_rect(row), theme().tint(theme().traffic, hasFocus() ? 0.28 : 0.18));
    painter.setFont(font());
    paint_row(painter, row_rect(row), row);
  }
  if (header_height() == 0) return;
  const QRect header(0, 0, viewport()->width(), header_height());
  painter.fillRect(header, theme().window);
  painter.fillRect(QRect(0, header.bottom(), header.width(), 1), theme().line);
  painter.setFont(font());
  paint_header(painter, header);
}

void RowView::mousePressEvent(QMouseEvent* event) {
  if (const auto row = row_at(event->pos().y())) choose(*row, event->pos().x());
}

void RowView::keyPressEvent(QKeyEvent* event) {
  const Rows all = rows();
  const std::optional<std::uint64_t> from = current();
  if (event->matches(QKeySequence::Copy) && from)
    return QGuiApplication::clipboard()->setText(row_text(*from));
  auto place = static_cast<std::int64_t>(from.value_or(top()));
  switch (event->key()) {
    case Qt::Key_Up: place -= 1; break;
    case Qt::Key_Down: place += from ? 1 : 0; break;
    case Qt::Key_PageUp: place -= page(); break;
    case Qt::Key_PageDown: place += page(); break;
    case Qt::Key_Home: place = 0; break;
    case Qt::Key_End: place = INT64_MAX; break;
    default: return event->ignore();
  }
  if (all.first == all.limit) return;
  choose(std::clamp(static_cast<std::uint64_t>(std::max<std::int64_t>(place, 0)), all.first, all.limit - 1),
         -1);
}

bool RowView::viewportEvent(QEvent* event) {
  if (event->type() != QEvent::ToolTip) return QAbstractScrollArea::viewportEvent(event);
  const auto* help = static_cast<QHelpEvent*>(event);
  const auto row = row_at(help->pos().y());
  const QString text = row ? row_text(*row) : QString();
  QToolTip::showText(help->globalPos(), text.isEmpty() ? text : plain_tooltip(text), viewport());
  return true;
}

}  // namespace fabscope::gui
