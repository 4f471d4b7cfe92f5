#pragma once

#include <string>
#include <vector>

#include "dissectors/core/model/summary.h"

namespace fabscope::cli {

/// The object of `--summary --json`, on one line.
void write_summary_json(const Summary& summary, Text& out);

Value name_or_null(const Party& party);
/// Null for a live capture.
Value file_name(const std::vector<std::string>& files, PacketId packet);

}  // namespace fabscope::cli
