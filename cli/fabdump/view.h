#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/fabdump/options.h"

namespace fabscope::cli {

/// Writes messages and findings as they come. `stamp` is the capture's own time for each.
class View {
 public:
  virtual ~View() = default;
  virtual void message(const Flow& flow, const Message& message, Time stamp, Text& out) = 0;
  virtual void finding(const FindingEvent& event, Time stamp, Text& out) = 0;
};

std::unique_ptr<View> make_text_view(const LineOptions& options, const Screen& screen, bool several_files);
std::unique_ptr<View> make_json_view(std::vector<std::string> files);

Style style_of(Severity severity);

}  // namespace fabscope::cli
