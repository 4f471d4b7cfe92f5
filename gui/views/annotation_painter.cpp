#include "gui/views/annotation_painter.h"

#include <QPainter>
#include <map>

#include "gui/views/theme.h"
#include "gui/views/time_axis.h"

namespace fabscope::gui {
namespace {

struct Callout {
  const FindingMarker* marker;
  const Finding* finding;
  const Wait* wait;  ///< if the flag marks the start of one
  double x;
};

/// The texts to try, from the longest to an empty one.
QStringList callout_texts(const Callout& callout, Time now, bool in_lane) {
  const QString title = qt(callout.finding->kind->title);
  const Finding& finding = *callout.finding;
  const std::string parties = finding.src.name + (finding.dst.name.empty() ? "" : " → " + finding.dst.name);
  const std::string& subject = callout.wait != nullptr ? callout.wait->waiter.name : parties;
  const QString lead = in_lane || subject.empty() ? title + ':' : title + ": " + qt(subject);
  const Wait* wait = callout.wait;
  if (wait == nullptr) return {lead.endsWith(':') ? title : lead, title, {}};
  const QString length =
      lead + (wait->ended ? " waited " : " has waited ") + qt(duration_text(wait->duration(now)));
  return {length + qt(" for " + wait->holder.name + ' ' + wait->reason), length, title, {}};
}

/// Gives each callout the first row with room for its words, else for its title, else for its symbol. The
/// symbol is at the time of the finding, with the text on whichever side is free.
class CalloutRows {
 public:
  CalloutRows(QPainter& painter, const Scale& scale, const QRect& area, int rows)
      : painter_(painter), scale_(scale), area_(area), rows_(rows) {}

  std::optional<QRectF> place(const Callout& callout, const QStringList& texts) {
    const double height = static_cast<double>(area_.height()) / rows_;
    const double symbol =
        std::round(std::max(std::min(callout.x - height / 2, scale_.right() - height), scale_.left));
    for (const QString& text : texts) {
      const double words = text.isEmpty() ? 0 : painter_.fontMetrics().horizontalAdvance(text) + 7;
      for (const double left : {symbol, symbol - words}) {
        for (int row = 0; row < rows_; ++row) {
          const QRectF box(left, area_.top() + row * height + 1, height + words, height - 2);
          if (!is_free(box)) continue;
          paint(box, symbol, text, callout.marker->severity);
          return taken_.emplace_back(box);
        }
      }
    }
    return std::nullopt;
  }

 private:
  bool is_free(const QRectF& box) const {
    return box.left() >= scale_.left && box.right() <= scale_.right() + 1 &&
           std::ranges::none_of(taken_, [&](const QRectF& other) { return other.intersects(box); });
  }

  void paint(const QRectF& box, double symbol, const QString& text, Severity severity) {
    if (!text.isEmpty()) {
      painter_.save();
      painter_.setRenderHint(QPainter::Antialiasing);
      painter_.setPen(theme().of(severity));
      painter_.setBrush(theme().tint(theme().of(severity), 0.12));
      painter_.drawRoundedRect(box.adjusted(0.5, 0.5, -0.5, -0.5), 3, 3);
      painter_.restore();
      paint_text(painter_, box.adjusted(symbol == box.left() ? box.height() + 2 : 6, 0, 0, 0), text,
                 theme().text);
    }
    paint_severity(painter_, QRectF(symbol + 4, box.top() + 3, box.height() - 6, box.height() - 6), severity);
  }

  QPainter& painter_;
  const Scale& scale_;
  QRect area_;
  int rows_;
  std::vector<QRectF> taken_;
};

}  // namespace

void paint_annotations(QPainter& painter, const Session& session, const Scale& scale, const QRect& area,
                       int label_height, const Lane* lane, Side side, std::vector<Hotspot>& hotspots) {
  if (label_height == 0) return;
  const Document& document = *session.document();
  const Annotations& annotations = lane != nullptr ? lane->annotations : document.global_annotations();
  const Time now = document.bounds().to;

  std::map<std::pair<PacketId, const FindingKind*>, const Wait*> visible;

  for (const Wait& wait : annotations.stalls) {
    if (!scale.range.overlaps({wait.since.time, wait.ended.value_or(now)})) continue;
    visible[{wait.since.id, wait.cause}] = &wait;
  }

  std::vector<Callout> callouts;
  for (const FindingMarker& marker : annotations.markers) {
    const Finding* finding = document.finding(marker.finding);
    if (finding == nullptr || (lane != nullptr && marker.severity == Severity::note)) continue;
    const auto stall = visible.find({marker.packet.id, finding->kind});
    const Wait* wait = stall != visible.end() ? stall->second : nullptr;
    if (lane != nullptr && (wait != nullptr ? lane->side_of(*wait) : marker.side) != side) continue;
    if (wait == nullptr ? !scale.range.contains(marker.packet.time) : marker.severity != wait->severity)
      continue;
    callouts.push_back({&marker, finding, wait, scale.x(marker.packet.time)});
  }
  std::ranges::stable_sort(callouts, std::greater(), [&](const Callout& callout) {
    return std::tuple(callout.marker->finding == session.selection().finding, callout.marker->severity,
                      callout.wait != nullptr ? callout.wait->duration(now) : 0ns);
  });

  constexpr std::size_t kMaxLabelled = 24;
  const int line = painter.fontMetrics().height();
  CalloutRows rows(painter, scale, {area.left(), area.top() + 1, area.width(), label_height},
                   std::max(label_height / (line + 5), 1));
  std::vector<bool> pinned(static_cast<std::size_t>(scale.right()) + 16);
  std::size_t tried = 0;
  for (const Callout& callout : callouts) {
    const auto pixel = static_cast<std::size_t>(std::max(callout.x, 0.0));
    if (pinned[pixel] && tried >= kMaxLabelled) continue;
    pinned[pixel] = true;
    if (callout.x >= scale.left) {
      const int top = area.top() + label_height;
      painter.fillRect(QRect(qRound(callout.x), top, 1, area.bottom() - top + 1),
                       theme().of(callout.marker->severity));
    }
    const QStringList texts =
        tried++ < kMaxLabelled ? callout_texts(callout, now, lane != nullptr) : QStringList{QString()};
    if (const auto box = rows.place(callout, texts)) {
      hotspots.push_back({*box, callout.marker->finding, callout.marker->packet.id});
    }
  }
}

}  // namespace fabscope::gui
