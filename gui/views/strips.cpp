#include "gui/views/strips.h"

#include <QPainter>
#include <cmath>

#include "dissectors/core/model/protocol.h"
#include "gui/views/theme.h"
#include "gui/views/time_axis.h"

namespace fabscope::gui {
namespace {

/// A gauge over one column, in its own units.
struct GaugeStep {
  int low = Gauge::kUnknown;
  int high = Gauge::kUnknown;
  int level = Gauge::kUnknown;
  int limit = Gauge::kUnknown;

  bool known() const { return level != Gauge::kUnknown; }
  bool operator==(const GaugeStep&) const = default;
};

std::vector<GaugeStep> gauge_steps(const Columns& columns, Side side, std::size_t count) {
  std::vector<GaugeStep> steps;
  steps.reserve(count);
  Gauge held = columns.before.sides[side].gauge;
  for (std::size_t column = 0; column < count; ++column) {
    GaugeStep step{held.level, held.level, held.level, held.limit};
    if (const DirectionDigest& direction = columns.cells[column].sides[side];
        direction.gauge.level != Gauge::kUnknown) {
      step = {std::min<int>(direction.lowest_level, step.known() ? step.low : INT16_MAX),
              std::max<int>(direction.highest_level, step.high), direction.gauge.level,
              direction.gauge.limit};
      held = direction.gauge;
    }
    steps.push_back(step);
  }
  return steps;
}

/// A limit far above all visible values would flatten the curve, so it is left out.
StripPainter::GaugeScale fit_gauge(const std::vector<GaugeStep>& steps, bool with_limit) {
  StripPainter::GaugeScale scale;
  int limit = 0;
  for (const GaugeStep& step : steps) {
    if (!step.known()) continue;
    scale = {std::min(scale.bottom, step.low), std::max(scale.top, step.high)};
    limit = std::max(limit, step.limit);
  }
  if (with_limit || limit <= 4 * scale.top) scale.top = std::max(scale.top, limit);
  return scale;
}

}  // namespace

StripPainter::StripPainter(QPainter& painter, const Document& document, const Scale& scale)
    : painter_(painter), document_(document), scale_(scale) {}

void StripPainter::marks(const QRect& area, const Lane& lane, const Columns& columns, Side side) {
  std::uint64_t most = 1;
  std::uint64_t total = 0;
  for (const RowDigest& cell : columns.cells) {
    most = std::max<std::uint64_t>(most, cell.sides[side].messages);
    total += cell.sides[0].messages + cell.sides[1].messages;
  }
  struct Bar {
    int height = 0;
    int resent = 0;
    std::uint8_t category = 0;
    bool operator==(const Bar&) const = default;
  };
  const auto bar_of = [&](std::size_t column) {
    const DirectionDigest& direction = columns.cells[column].sides[side];
    if (direction.messages == 0) return Bar();
    const auto count = static_cast<double>(direction.messages);
    const double full = (area.height() - 2) * (direction.categories == mark::kControl ? 0.75 : 1);
    // Digests fall whole into one column or the next, so counts near the maximum are drawn alike.
    const double share = std::min(1.6 * count / static_cast<double>(most), 1.0);
    const int height = qRound(full * (0.5 + 0.5 * std::sqrt(share)));
    const int resent =
        direction.resends == 0 ? 0 : std::max(qRound(height * (direction.resends / count)), height / 3);
    return Bar{height, resent, static_cast<std::uint8_t>(direction.categories)};
  };
  paint_lifetime(area, lane);
  int last_cross = INT_MIN;
  for_runs(columns.cells.size(), bar_of, [&](std::size_t first, std::size_t limit, Bar bar) {
    if (bar.height == 0) return;
    const int top = area.bottom() - bar.height;
    painter_.fillRect(run_rect(scale_, first, limit, top, bar.height),
                      theme().of_category(bar.category & ~mark::kResend & 0xff));
    if (bar.resent > 0) painter_.fillRect(run_rect(scale_, first, limit, top, bar.resent), theme().warning);
    const int x = run_rect(scale_, first, limit, 0, 0).left() + 1;
    if ((bar.category & (mark::kLoss | mark::kBad)) == 0 || x < last_cross + 12) return;
    paint_cross(painter_, QPointF(last_cross = x, area.top() + 5), 3.5, theme().error);
  });
  if (total <= columns.cells.size() / 2) name_marks(area, lane, side);
}

/// A base line from the conversation's first message to its last, so that an end shows as one.
void StripPainter::paint_lifetime(const QRect& area, const Lane& lane) {
  const SlidingVector<Row>& rows = lane.rows.items();
  if (rows.empty()) return;
  const int left = qRound(std::max(scale_.x(rows[rows.first()].time), scale_.left));
  const int right = qRound(scale_.x(rows.back().time)) + Columns::kWidth;
  if (left < right)
    painter_.fillRect(left, area.bottom() - 1, right - left, 2, theme().tint(theme().traffic, 0.45));
}

/// Names a message where there is room, unless the last that was named is of the same type.
void StripPainter::name_marks(const QRect& area, const Lane& lane, Side side) {
  if (lane.protocol == nullptr) return;
  const SlidingVector<Row>& rows = lane.rows.items();
  const int line = painter_.fontMetrics().height();
  const Row* pending = nullptr;
  std::optional<std::uint64_t> named;
  const auto name_pending = [&](double next_x) {
    if (pending == nullptr || named == std::uint64_t{pending->type}) return;
    const double left = scale_.x(pending->time) + 7;
    if (next_x - left < line) return;
    const QString name = qt(name_of(lane.protocol->types, pending->type));
    if (painter_.fontMetrics().horizontalAdvance(name) + 3 >= next_x - left) return;
    paint_text(painter_, QRectF(left, area.bottom() - line - 1, next_x - left, line), name, theme().dim);
    named = std::uint64_t{pending->type};
  };
  for (auto index = lane.row_at(scale_.range.from); rows.has(index) && rows[index].time <= scale_.range.to;
       ++index) {
    if (rows[index].side != side) continue;
    name_pending(scale_.x(rows[index].time));
    pending = &rows[index];
  }
  name_pending(scale_.right());
}

/// Above the line where there is room, else below it.
void StripPainter::name_level(const QRect& line, const QRect& area, const Field& field, Gauge gauge) {
  const QString text = gauge_text(field, gauge);
  const int height = painter_.fontMetrics().height() + 4;
  if (painter_.fontMetrics().horizontalAdvance(text) + 20 > line.width()) return;
  const int top = line.top() - height > area.top() ? line.top() - height : line.top() + 2;
  paint_text(painter_, QRect(line.left(), top, line.width(), height), text, theme().text, Qt::AlignHCenter);
}

StripPainter::GaugeScale StripPainter::gauge(const QRect& area, const Lane& lane, const Columns& columns,
                                             Side side, const StallColumns& stalls) {
  const double until = (scale_.x(document_.bounds().to) - scale_.left) / Columns::kWidth + 1;
  const auto count = std::min(static_cast<std::size_t>(std::max(until, 0.0)), columns.cells.size());
  const bool credits = lane.sides[side].gauge->role == Role::credits;
  const std::vector<GaugeStep> steps = gauge_steps(columns, side, count);
  const GaugeScale range = fit_gauge(steps, credits);
  const auto y = [&](int value) {
    return area.bottom() - 2 - (value - range.bottom) * (area.height() - 6) / (range.top - range.bottom);
  };

  for_runs(
      count, [&](std::size_t column) { return std::pair(steps[column], stalls.cells[column]); },
      [&](std::size_t first, std::size_t limit, const std::pair<GaugeStep, std::optional<Severity>>& state) {
        const auto& [step, stall] = state;
        if (!step.known()) return;
        const QColor& colour = stall ? theme().of(*stall) : theme().traffic;
        const int top = std::min(y(step.level), y(0));
        painter_.fillRect(run_rect(scale_, first, limit, top, std::abs(y(step.level) - y(0)) + 2),
                          stall ? faded(colour, 0.14) : theme().tint(colour, 0.2));
        const int thicker = stall ? 1 : 0;
        painter_.fillRect(
            run_rect(scale_, first, limit, y(step.high) - thicker, y(step.low) - y(step.high) + 2 + thicker),
            step.low == step.high ? colour : theme().tint(colour, 0.75));
        if (stall && step.low == step.high)
          name_level(run_rect(scale_, first, limit, y(step.level), 0), area, *lane.sides[side].gauge,
                     {static_cast<std::int16_t>(step.level), static_cast<std::int16_t>(step.limit)});
      });
  painter_.setPen(QPen(theme().dim, 1, Qt::DashLine));
  for_runs(
      count, [&](std::size_t column) { return steps[column].limit; },
      [&](std::size_t first, std::size_t limit, int value) {
        if (value < range.bottom || value > range.top) return;
        const QRect line = run_rect(scale_, first, limit, y(value), 1);
        painter_.drawLine(line.topLeft(), line.topRight());
      });
  return range;
}

void StripPainter::span(const QRect& area, Interval extent, double label_from, const QString& label,
                        bool open) {
  const double left = std::round(std::max(scale_.x(extent.from), scale_.left));
  const double right = std::round(std::min(scale_.x(extent.to), scale_.right()));
  const QRectF box(left, area.top() + 1, std::max(right - left, 2.0), area.height() - 2);
  painter_.fillRect(box, theme().tint(theme().span, open ? 0.14 : 0.3));
  if (open) {
    painter_.setPen(QPen(theme().span, 1, Qt::DashLine));
    painter_.setBrush(Qt::NoBrush);
    painter_.drawRect(box.adjusted(0, 0, 0, -1));
  } else {
    painter_.fillRect(QRectF(box.right() - 1, box.top(), 1, box.height()), theme().span);
  }
  if (label.isEmpty()) return;
  paint_text(painter_, QRectF(QPointF(std::max(left, label_from) + 4, box.top()), box.bottomRight()), label,
             theme().text);
}

void StripPainter::spans(const QRect& area, const Track& track) {
  const Time now = document_.bounds().to;
  const SpanColumns columns(track, scale_);
  if (!track.open.empty() && scale_.range.overlaps({track.open.front().start.time, now})) {
    const Operation& oldest = track.open.front();
    const QString more = track.open.size() > 1 ? QString(", and %1 more").arg(track.open.size() - 1) : "";
    const double covered = columns.wide.empty() ? 0 : scale_.x(columns.wide.back().extent().to);
    span(area, {oldest.start.time, now}, covered, operation_text(oldest, now) + more, true);
  }
  const QColor crowded = theme().tint(theme().span, 0.55);
  for_runs(
      columns.busy.size(), [&](std::size_t column) -> bool { return columns.busy[column]; },
      [&](std::size_t first, std::size_t limit, bool busy) {
        if (busy)
          painter_.fillRect(run_rect(scale_, first, limit, area.top() + 1, area.height() - 2), crowded);
      });

  // They come in the order of their ends. Painting them in reverse leaves visible the part of each that
  // outlasts the one before.
  for (std::size_t index = columns.wide.size(); index-- > 0;) {
    const Interval extent = columns.wide[index].extent();
    const double from =
        std::max(scale_.x(extent.from), index > 0 ? scale_.x(columns.wide[index - 1].extent().to) : 0);
    const auto operation =
        scale_.x(extent.to) - from > 36 ? document_.operation(columns.wide[index]) : std::nullopt;
    span(area, operation ? Interval{extent.from, *operation->end} : extent, from,
         operation ? operation_text(*operation, now) : QString(), false);
  }
}

QString gauge_text(const Field& field, Gauge gauge) {
  const QString level = qt(field.label) + QString(": %1").arg(gauge.level);
  return gauge.limit == Gauge::kUnknown ? level : level + QString(" of %1").arg(gauge.limit);
}

QString operation_text(const Operation& operation, Time now) {
  // One that belongs to no flow has a row of its own, which names its kind.
  const bool unnamed = operation.flow == 0 && !operation.detail.empty();
  std::string text = unnamed ? "" : std::string(operation.kind);
  if (!operation.detail.empty()) text += (unnamed ? "" : " ") + operation.detail;
  if (operation.size) text += ' ' + bytes_text(static_cast<double>(*operation.size));
  text += ", " + duration_text(operation.end.value_or(now) - operation.start.time);
  return qt(operation.end ? text : text + " so far");
}

}  // namespace fabscope::gui
