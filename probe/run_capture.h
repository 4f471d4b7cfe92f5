#pragma once

#include <thread>

#include "capture/source.h"
#include "capture/writer.h"
#include "dissectors/analyzer.h"
#include "probe/base/generator.h"

namespace fabscope::probe {

/// Captures a run in a thread of its own, for a file and for the decode core.
class RunCapture {
 public:
  /// Capturing has begun when this returns. `path` may be empty. May fail().
  RunCapture(const Client::Tap& tap, const std::string& path, Sink& sink, AnalyzerOptions analysis);

  /// Ends the capture, and gives its analysis. May fail().
  Summary finish();

 private:
  void read_until(const std::stop_token& stop);

  std::unique_ptr<capture::Source> source_;
  std::optional<capture::Writer> writer_;
  Analyzer analyzer_;
  Result<> outcome_;
  std::jthread thread_;
};

}  // namespace fabscope::probe
