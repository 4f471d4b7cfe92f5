#pragma once

#include "capture/output_file.h"
#include "dissectors/core/base/result.h"

class QString;
class QWidget;

namespace fabscope::gui {

/// Saves what the widget shows: as SVG or PNG, by the ending of `path`. Refuses to replace one of `inputs`.
Result<> save_picture(QWidget& widget, const QString& path, const capture::InputFiles& inputs);

}  // namespace fabscope::gui
