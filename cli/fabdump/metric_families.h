#pragma once

#include <map>
#include <set>
#include <vector>

#include <prometheus/metric_family.h>

#include "capture/recorder/recorder.h"
#include "dissectors/core/model/summary.h"

namespace fabscope::cli {

/// Turns a summary into Prometheus metrics.
class MetricFamilies {
 public:
  /// At most `label_sets` flows and as many roots have series of their own.
  explicit MetricFamilies(std::size_t label_sets);

  void count(const FindingEvent& event);
  std::vector<prometheus::MetricFamily> build(const Summary& summary, const capture::Recorder* recorder);

 private:
  std::vector<const FlowSummary*> choose_flows(const Summary& summary);

  std::size_t label_sets_;
  std::map<std::pair<std::string_view, Severity>, std::uint64_t> occurrences_;
  std::set<FlowId> chosen_;
};

}  // namespace fabscope::cli
