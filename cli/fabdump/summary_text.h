#pragma once

#include "cli/common/output.h"
#include "dissectors/core/model/summary.h"

namespace fabscope::cli {

struct SummaryLayout {
  bool everything = false;  ///< rather than what fits the screen
  bool findings_only = false;
};

/// The verdict, findings, open operations and tables, worst first.
void write_summary(const Summary& summary, const Screen& screen, SummaryLayout layout, Text& out);
/// The few lines that follow a listing of messages.
void write_short_summary(const Summary& summary, const Screen& screen, Text& out);

}  // namespace fabscope::cli
