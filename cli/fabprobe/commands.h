#pragma once

#include "cli/common/layout.h"
#include "cli/fabprobe/options.h"

namespace fabscope::cli {

// Each prints its results. The caller prints the error, if there is one.
Result<> traffic_command(const ProbeOptions& options, const probe::StopFlag& stop, Output& output);
Result<> ping_command(const ProbeOptions& options, const probe::StopFlag& stop, Output& output);
Result<> selftest_command(const ProbeOptions& options, const probe::StopFlag& stop, Output& output);
Result<> devices_command(const ProbeOptions& options, Output& output);

/// With every column, however narrow the terminal.
inline void print_table(const Table& table, Output& output) {
  const Lines lines = lay_out(table, SIZE_MAX);
  for (const std::string& line : lines) {
    output.text() << output.screen().paint(&line == &lines.front() ? Style::dim : Style::plain, line) << '\n';
  }
}

}  // namespace fabscope::cli
