#pragma once

#include <optional>
#include <string>
#include <vector>

#include "capture/live.h"
#include "dissectors/analyzer.h"

namespace fabscope::gui {

/// What to open.
struct Request {
  std::vector<std::string> files = {};  ///< or folders; "-" is standard input
  bool align = false;                   ///< the files come from different hosts
  std::optional<capture::LiveOptions> live = {};
  AnalyzerOptions analysis = {};

  /// An interface or a pipe: shown while it is read, since it may never end.
  bool is_stream() const;
  std::string title() const;
};

}  // namespace fabscope::gui
