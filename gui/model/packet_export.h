#pragma once

#include <functional>
#include <string>

#include "dissectors/core/base/result.h"
#include "gui/model/document.h"

namespace fabscope::gui {

/// Writes every packet of `range`, recognised or not, and returns how many. `keep_going` is told the progress
/// now and then; if it says no, or anything fails, an earlier file of that name is left as it was.
Result<std::uint64_t> export_packets(const Document& document, Interval range, const std::string& path,
                                     const std::function<bool(double)>& keep_going);

}  // namespace fabscope::gui
