#pragma once

#include "dissectors/core/base/result.h"

class QString;
class QWidget;

namespace fabscope::gui {

/// Saves what the widget shows: as vectors if the name ends in .svg, else as the image that its ending names.
Result<> save_picture(QWidget& widget, const QString& path);

}  // namespace fabscope::gui
