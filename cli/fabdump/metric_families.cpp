#include "cli/fabdump/metric_families.h"

#include <algorithm>
#include <tuple>

#include "capture/live.h"
#include "dissectors/registry.h"

namespace fabscope::cli {
namespace {

using prometheus::MetricType;
using Labels = std::vector<prometheus::ClientMetric::Label>;

constexpr Duration kIdleFlow = 300s;

class FamilyList {
 public:
  /// By Prometheus's convention, a counter is what ends in _total.
  void add(std::string_view name, std::string_view help, double value, Labels labels = {}) {
    const auto [place, is_new] = places_.try_emplace(name, families_.size());
    if (is_new) {
      families_.push_back({fmt::format("fabscope_{}", name),
                           std::string(help),
                           name.ends_with("_total") ? MetricType::Counter : MetricType::Gauge,
                           {}});
    }
    prometheus::ClientMetric& metric = families_[place->second].metric.emplace_back();
    metric.label = std::move(labels);
    metric.counter.value = metric.gauge.value = value;
  }
  /// Leaves out what the capture cannot tell.
  void add_known(std::string_view name, std::string_view help, const Value& value, Labels labels = {}) {
    if (const auto number = value.number()) add(name, help, *number, std::move(labels));
  }

  std::vector<prometheus::MetricFamily> take() && { return std::move(families_); }

 private:
  std::vector<prometheus::MetricFamily> families_;
  std::map<std::string_view, std::size_t> places_;
};

Labels finding_labels(std::string_view id, Severity severity) {
  return {{"id", std::string(id)}, {"severity", std::string(severity_name(severity))}};
}

void add_capture(FamilyList& list, const Summary& summary) {
  const CaptureSummary& capture = summary.capture;
  list.add("updated_timestamp_seconds", "When these figures were taken.", to_seconds(capture::wall_clock()));
  list.add_known("packets_total", "Packets captured.", capture.packets);
  list.add_known("duplicates_total", "Transmissions that were captured again.", capture.duplicates);
  list.add_known("kernel_drops_total", "Packets dropped before they could be read.", capture.kernel_drops);
  for (const ProtocolSummary& protocol : summary.protocols) {
    for (const auto& [type, count] : protocol.types) {
      list.add_known("messages_total", "Messages by protocol and type.", count,
                     {{"protocol", std::string(protocol.protocol->name)}, {"type", std::string(type)}});
    }
  }
}

void add_waits(FamilyList& list, const Summary& summary, std::size_t label_sets) {
  const Time now = summary.capture.last_time;
  Duration longest_of_all{};
  std::size_t waits = 0;
  std::set<Labels> named;
  for (const Root& root : summary.roots) {
    Duration longest{};
    for (const std::size_t index : root.waits)
      longest = std::max(longest, summary.waits[index].duration(now));
    longest_of_all = std::max(longest_of_all, longest);
    waits += root.waits.size();
    const Labels labels{{"root", root.party.host}, {"shape", std::string(root.shape_name())}};
    if (named.size() == label_sets || !named.insert(labels).second) continue;
    list.add_known("root_wait_seconds", "The longest of the open waits that lead to this host.", longest,
                   labels);
    list.add_known("root_waits", "Open waits that lead to this host.", root.waits.size(), labels);
  }
  list.add_known("waits", "Open waits.", waits);
  list.add_known("longest_wait_seconds", "The longest open wait, or 0.", longest_of_all);
}

void add_cause(FamilyList& list, const Summary& summary, std::size_t label_sets) {
  for (const Unseen& unseen : summary.unseen) {
    list.add_known("unseen", "1 for each reason that limits the verdict.", 1,
                   {{"reason", std::string(unseen.reason_name())}});
  }
  if (!summary.cause) return;
  std::vector<std::string> hosts = summary.cause->hosts;
  hosts.resize(std::max<std::size_t>(std::min(hosts.size(), label_sets), 1));
  for (const std::string& host : hosts) {
    list.add_known("cause", "What the verdict leads with, and where to look: 1 while it goes on, then 0.",
                   summary.cause->active ? 1 : 0,
                   {{"id", std::string(summary.cause->kind->id)}, {"host", host}});
  }
}

Labels flow_labels(const FlowSummary& flow) {
  return {{"protocol", std::string(flow.protocol->name)}, {"src", flow.src().name}, {"dst", flow.dst().name}};
}

void add_flow(FamilyList& list, const FlowSummary& flow) {
  const Labels labels = flow_labels(flow);
  const auto add = [&](std::string_view name, std::string_view help, const Value& value) {
    list.add_known(name, help, value, labels);
  };
  add("flow_messages_total", "Messages on the flow.", flow.messages);
  add("flow_bytes_total", "Bytes of those messages.", flow.bytes);
  add("flow_waiting", "1 while someone waits on the flow.", flow.waiting ? 1 : 0);
  add("flow_resends_total", "Packets sent again.", flow.figure(Role::resends));
  add("flow_in_flight", "Sent and not yet acknowledged.", flow.figure(Role::in_flight));
  add("flow_window", "How much may be in flight.", flow.figure(Role::window));
  add("flow_credits", "The sender's credits.", flow.figure(Role::credits));
  if (const auto round_trip = flow.percentiles(Role::round_trip)) {
    add("flow_round_trip_median_seconds", "The median round trip so far.", round_trip->p50);
    add("flow_round_trip_tail_seconds", "The 99th percentile of round trips so far.", round_trip->p99);
  }
}

}  // namespace

MetricFamilies::MetricFamilies(std::size_t label_sets) : label_sets_(label_sets) {
  // A series that starts at 1 shows no increase, so a first finding would raise no alert.
  for (const Protocol* protocol : protocols()) {
    for (const FindingKind* kind : protocol->findings) {
      for (const Severity severity : {kind->severity, Severity::warning, Severity::error}) {
        occurrences_[{kind->id, severity}] = 0;
      }
    }
  }
}

void MetricFamilies::count(const FindingEvent& event) {
  if (event.change != FindingEvent::Change::cleared) ++occurrences_[{event.finding.kind->id, event.severity}];
}

/// A flow keeps its place while it is active, so that series do not come and go; only a waiting one takes it.
std::vector<const FlowSummary*> MetricFamilies::choose_flows(const Summary& summary) {
  std::vector<const FlowSummary*> ranked;
  for (const FlowSummary& flow : summary.flows) {
    if (flow.waiting || summary.capture.last_time - flow.last_time < kIdleFlow) ranked.push_back(&flow);
  }
  std::ranges::stable_sort(ranked, std::greater(), [this](const FlowSummary* flow) {
    return std::pair(flow->waiting, chosen_.contains(flow->id));
  });
  chosen_.clear();
  std::set<Labels> named;  // connections may follow each other between the same ports
  std::erase_if(ranked, [&](const FlowSummary* flow) {
    if (named.size() == label_sets_ || !named.insert(flow_labels(*flow)).second) return true;
    chosen_.insert(flow->id);
    return false;
  });
  return ranked;
}

std::vector<prometheus::MetricFamily> MetricFamilies::build(const Summary& summary,
                                                            const capture::Recorder* recorder) {
  FamilyList list;
  add_capture(list, summary);
  for (const auto& [key, count] : occurrences_) {
    list.add_known("findings_total", "Occurrences of each finding.", count,
                   finding_labels(key.first, key.second));
  }
  std::map<std::pair<std::string_view, Severity>, std::uint64_t> active;
  for (const Finding& finding : summary.findings) {
    if (finding.active) ++active[{finding.kind->id, finding.severity}];
  }
  for (const auto& [key, count] : active) {
    list.add_known("findings_active", "Subjects on which a finding still holds.", count,
                   finding_labels(key.first, key.second));
  }
  add_cause(list, summary, label_sets_);
  add_waits(list, summary, label_sets_);

  const std::vector<const FlowSummary*> flows = choose_flows(summary);
  for (const FlowSummary* flow : flows) add_flow(list, *flow);
  list.add_known("flows", "Flows known.", summary.flows.size());
  list.add_known("flows_unlisted", "Flows with no series of their own: idle, or over the cap.",
                 summary.flows.size() - flows.size());
  if (recorder != nullptr) {
    list.add_known("recordings_total", "Files that the flight recorder wrote.", recorder->recordings());
    list.add_known("recording_failures_total", "Recordings that were lost or cut short.",
                   recorder->failures());
  }
  return std::move(list).take();
}

}  // namespace fabscope::cli
