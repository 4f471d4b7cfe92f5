#include "gui/views/verdict_banner.h"

#include <QLabel>
#include <QPainter>
#include <QVBoxLayout>

#include "gui/views/theme.h"

namespace fabscope::gui {
namespace {

/// Text from packets can be long, and must not push the timeline out of the window.
QString clipped(std::string_view text) {
  constexpr qsizetype kLongest = 500;
  const QString whole = qt(text);
  return whole.size() > kLongest ? whole.left(kLongest) + "…" : whole;
}

}  // namespace

QLabel* plain_label(const QString& name) {
  auto* label = new QLabel;
  label->setObjectName(name);
  label->setTextFormat(Qt::PlainText);
  label->setWordWrap(true);
  label->setTextInteractionFlags(Qt::TextSelectableByMouse);
  label->setMinimumWidth(1);
  return label;
}

VerdictBanner::VerdictBanner(Session& session)
    : session_(session), verdict_(plain_label("verdict")), advice_(plain_label("advice")) {
  QFont large = bold(font());
  large.setPointSizeF(large.pointSizeF() * 1.2);
  verdict_->setFont(large);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins(2 * fontMetrics().height() + 24, 9, 12, 9);
  layout->setSpacing(3);
  layout->addWidget(verdict_);
  layout->addWidget(advice_);
  connect(&session, &Session::opened, this, [this] { refresh(); });
  connect(&session, &Session::grew, this, [this] { refresh(); });
}

void VerdictBanner::refresh() {
  const Summary& summary = session_.document()->summary();
  verdict_->setText(clipped(summary.verdict));
  advice_->setText(clipped(summary.advice));
  advice_->setVisible(!summary.advice.empty());
  severity_ = summary.worst().value_or(Severity::note);
  update();
}

void VerdictBanner::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  const QColor colour = severity_ == Severity::note ? theme().traffic : theme().of(severity_);
  painter.fillRect(rect(), theme().tint(colour, 0.11));
  painter.fillRect(0, 0, 4, height(), colour);
  const double side = 1.6 * fontMetrics().height();
  paint_severity(painter, QRectF(17, (height() - side) / 2, side, side), severity_);
}

}  // namespace fabscope::gui
