#include "dissectors/core/report/summary_builder.h"

#include <algorithm>
#include <tuple>

#include "dissectors/core/model/capture_protocol.h"
#include "dissectors/core/report/verdict.h"

namespace fabscope {
namespace {

TypeCounts named_counts(const Protocol& protocol, const std::vector<std::uint64_t>& counts) {
  TypeCounts named;
  for (const ValueName& type : protocol.types) {
    if (type.value < counts.size() && counts[type.value] > 0)
      named.emplace_back(type.name, counts[type.value]);
  }
  return named;
}

FlowSummary flow_row(const Flow& flow) {
  FlowSummary row;
  row.id = flow.id;
  row.reverse = flow.reverse;
  row.protocol = flow.protocol;
  row.src = flow.src;
  row.dst = flow.dst;
  row.types = named_counts(*flow.protocol, flow.types);
  row.messages = flow.messages();
  row.bytes = flow.bytes;
  row.first_time = flow.first_time;
  row.last_time = flow.last_time;
  for (const Finding* finding : flow.findings) row.worst = std::max(row.worst, {finding->severity});
  return row;
}

Value percentiles(const Histogram& histogram) {
  if (histogram.count() == 0) return {};
  return Value::Object{{"samples", histogram.count()},        {"min", histogram.percentile(0)},
                       {"p50", histogram.percentile(0.5)},    {"p99", histogram.percentile(0.99)},
                       {"p999", histogram.percentile(0.999)}, {"max", histogram.percentile(1)}};
}

/// Sorts by a key, moving each large row once.
template <typename Row, typename Key>
void sort_rows(std::vector<Row>& rows, Key key) {
  std::vector<std::pair<decltype(key(rows[0])), std::size_t>> order;
  order.reserve(rows.size());
  for (const Row& row : rows) order.emplace_back(key(row), order.size());
  std::sort(order.begin(), order.end());
  std::vector<Row> sorted;
  sorted.reserve(rows.size());
  for (const auto& entry : order) sorted.push_back(std::move(rows[entry.second]));
  rows = std::move(sorted);
}

int worst_first(Severity severity) { return -static_cast<int>(severity); }

}  // namespace

SummaryBuilder::SummaryBuilder(const Publisher& published, CaptureSummary capture) : published_(published) {
  summary_.capture = std::move(capture);
}

void SummaryBuilder::add(const Protocol& protocol, const Tracker& tracker) {
  std::vector<std::uint64_t> totals;
  const auto add_flow = [&](const Flow& flow) {
    if (flow.protocol != &protocol || flow.messages() == 0) return;
    totals.resize(flow.types.size());
    std::ranges::transform(totals, flow.types, totals.begin(), std::plus());
    if (flow.id != 0) flow_rows_.emplace(flow.id, summary_.flows.size());
    summary_.flows.push_back(flow_row(flow));
  };
  for (const auto& [id, flow] : published_.flows()) add_flow(flow);
  for (const auto& [owner, flow] : published_.retired()) add_flow(flow);

  current_ = {&protocol, named_counts(protocol, totals), {}, {}};
  tracker.report(*this);
  if (!current_.types.empty() || !current_.facts.empty()) summary_.protocols.push_back(std::move(current_));
}

void SummaryBuilder::figures(const Flow& flow, Value::Object figures) {
  const auto row = flow_rows_.find(flow.id);
  if (row == flow_rows_.end()) return;
  figures.push_back({"round_trip", percentiles(flow.round_trip), {}, Role::round_trip});
  figures.push_back({"latency", percentiles(flow.latency), {}, Role::latency});
  summary_.flows[row->second].figures = std::move(figures);
}

void SummaryBuilder::open_operation(Operation operation) {
  OpenOperation open{std::move(operation), current_.protocol, {}, {}};
  if (const auto flow = published_.flows().find(open.operation.flow); flow != published_.flows().end()) {
    open.protocol = flow->second.protocol;
    open.src = flow->second.src;
    open.dst = flow->second.dst;
  }
  summary_.open_operations.push_back(std::move(open));
  if (summary_.open_operations.size() == 2 * capture::limit.open_operations.cap) keep_oldest_operations();
}

void SummaryBuilder::keep_oldest_operations() {
  std::vector<OpenOperation>& operations = summary_.open_operations;
  sort_rows(operations, [](const OpenOperation& open) { return open.operation.start.time; });
  const std::size_t kept = std::min(operations.size(), capture::limit.open_operations.cap);
  summary_.open_operations_unlisted += operations.size() - kept;
  operations.resize(kept);
}

void SummaryBuilder::fact(std::string_view key, Value value) {
  current_.facts.push_back({key, std::move(value)});
}

void SummaryBuilder::table(Table table) { current_.tables.push_back(std::move(table)); }

void SummaryBuilder::add_findings_and_waits() {
  const Time now = summary_.capture.last_time;
  summary_.findings.assign(published_.findings().begin(), published_.findings().end());
  for (Finding& finding : summary_.findings) {
    if (finding.active) finding.last_time = now;
  }
  std::map<std::uint32_t, Time> quoted_since;
  for (const auto& [id, open] : published_.open_waits()) {
    summary_.waits.push_back(open.wait);
    const auto [quoted, first] = quoted_since.try_emplace(open.finding->index, open.wait.since.time);
    if (first || open.wait.since.time < quoted->second) {
      quoted->second = open.wait.since.time;
      summary_.findings[open.finding->index].evidence = open.wait.sentence(now);
    }
    if (const auto row = flow_rows_.find(open.wait.flow); row != flow_rows_.end()) {
      summary_.flows[row->second].waiting = true;
    }
  }
  for (const auto& [duration, wait] : published_.ended_waits()) summary_.waits.push_back(wait);

  sort_rows(summary_.waits, [now](const Wait& wait) {
    return std::tuple(wait.ended.has_value(), worst_first(wait.severity), -wait.duration(now));
  });
  sort_rows(summary_.findings, [](const Finding& finding) {
    return std::tuple(worst_first(finding.severity), !finding.active, finding.first.time);
  });
}

Summary SummaryBuilder::build() && {
  add_findings_and_waits();
  keep_oldest_operations();
  sort_rows(summary_.flows, [](const FlowSummary& flow) {
    return std::tuple(worst_first(flow.worst.value_or(Severity::note)), !flow.waiting, ~flow.messages);
  });
  conclude(summary_);
  return std::move(summary_);
}

}  // namespace fabscope
