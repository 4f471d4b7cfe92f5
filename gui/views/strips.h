#pragma once

#include <QRect>
#include <QString>

#include "gui/model/columns.h"
#include "gui/model/document.h"

class QPainter;

namespace fabscope::gui {

/// Paints the strips that a lane is made of. Each takes the height of `area` and the width of the scale.
class StripPainter {
 public:
  struct GaugeScale {
    int bottom = 0;
    int top = 1;
  };

  StripPainter(QPainter& painter, const Document& document, const Scale& scale);

  /// A tick for each message, or their density where they crowd.
  void marks(const QRect& area, const Lane& lane, const Columns& columns, Side side);
  /// The curve takes the colour of a stall while that lasts.
  GaugeScale gauge(const QRect& area, const Lane& lane, const Columns& columns, Side side,
                   const StallColumns& stalls);
  void spans(const QRect& area, const Track& track);

 private:
  void paint_lifetime(const QRect& area, const Lane& lane);
  void name_marks(const QRect& area, const Lane& lane, Side side);
  void name_level(const QRect& line, const QRect& area, const Field& field, Gauge gauge);
  void span(const QRect& area, Interval extent, double label_from, const QString& label, bool open);

  QPainter& painter_;
  const Document& document_;
  const Scale& scale_;
};

QString gauge_text(const Field& field, Gauge gauge);
QString operation_text(const Operation& operation, Time now);

}  // namespace fabscope::gui
