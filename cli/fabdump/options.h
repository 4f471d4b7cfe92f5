#pragma once

#include <optional>
#include <string>
#include <vector>

#include "capture/live.h"
#include "capture/recorder/recorder.h"
#include "capture/writer.h"
#include "cli/common/output.h"
#include "cli/fabdump/metrics.h"
#include "cli/fabdump/selection.h"
#include "dissectors/analyzer.h"

namespace fabscope::cli {

struct LineOptions {
  int time_style = 0;  ///< how many times -t was given
  bool nanoseconds = false;
  bool numbered = false;
  bool quiet = false;
  bool verbose = false;
  bool hex = false;
  bool hex_and_ascii = false;
};

struct Options {
  enum class Task { analyze, list_devices, list_settings, explain };

  Task task = Task::analyze;
  std::string explain;

  std::vector<std::string> files;
  std::vector<std::string> rings;
  bool align = false;
  capture::LiveOptions live;
  std::string filter;
  std::uint64_t max_packets = 0;
  std::optional<Duration> duration;
  std::string user;

  capture::WriterOptions write;
  bool print_while_writing = false;

  capture::RecorderOptions record;
  std::optional<MetricsOptions> metrics;
  bool top = false;

  bool summary = false;
  std::string report;  ///< the file for `fabwhy --merge`
  bool json = false;
  bool line_buffered = false;
  LineOptions lines;
  Selection selection;

  AnalyzerOptions analysis;
  std::optional<Severity> fail_on;

  bool is_live() const { return !live.interface.empty(); }
  bool writes() const { return !write.path.empty(); }
  bool records() const { return !record.folder.empty(); }
  bool watches() const { return records() || metrics || top; }
  bool prints_lines() const {
    return !summary && (!(writes() || watches() || !report.empty()) || print_while_writing);
  }
};

/// Gives an exit status instead once it has printed help, the version or what is wrong.
tl::expected<Options, ExitStatus> parse_options(int argc, const char* const* argv);

}  // namespace fabscope::cli
