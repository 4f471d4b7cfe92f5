#include "gui/model/linked_tables.h"

#include "dissectors/core/model/protocol.h"

namespace fabscope::gui {
namespace {

/// Columns appear as rows first have a value for them.
void put(Table& table, const std::string& heading, const Value& value) {
  if (value.null()) return;
  const auto column =
      static_cast<std::size_t>(std::ranges::find(table.columns, heading) - table.columns.begin());
  if (column == table.columns.size()) table.columns.push_back(heading);
  table.rows.back().resize(table.columns.size());
  table.rows.back()[column] = value;
}

void add_flow(LinkedTable& linked, const FlowSummary& flow) {
  linked.targets.push_back({flow.id});
  linked.table.rows.push_back({flow.src().name, flow.dst().name,
                               flow.waiting ? "waiting" : severity_name(flow.worst.value_or(Severity::note)),
                               flow.messages, flow.bytes});
  if (!flow.waiting && flow.worst <= Severity::note) linked.table.rows.back()[2] = "ok";
  for (const Figure& entry : flow.figures()) {
    if (!entry.heading.empty()) put(linked.table, std::string(entry.heading), entry.value);
  }
  for (const auto& [role, name] :
       {std::pair(Role::round_trip, "RTT "), std::pair(Role::latency, "Latency ")}) {
    const auto percentiles = flow.percentiles(role);
    if (!percentiles) continue;
    put(linked.table, name + std::string("p50"), percentiles->p50);
    put(linked.table, name + std::string("p99"), percentiles->p99);
  }
}

}  // namespace

std::vector<LinkedTable> make_linked_tables(const Document& document, const Matches& matches) {
  const Summary& summary = document.summary();
  const Time now = summary.capture.last_time;
  const auto shown = [&](FlowId flow) {
    const std::optional<LaneId> lane = document.lane_of(flow);
    return !lane || matches.shows(*lane);
  };

  std::vector<LinkedTable> tables;
  for (const Table& table : summary.tables) tables.push_back({table});
  for (const ProtocolSummary& protocol : summary.protocols) {
    const Protocol* wanted = matches.filter().protocol;
    if (wanted != nullptr && wanted != protocol.protocol) continue;
    for (const Table& table : protocol.tables) tables.push_back({table});
    LinkedTable flows{
        {fmt::format("{} flows", protocol.protocol->label), {"From", "To", "State", "Messages", "Bytes"}}};
    for (const FlowSummary& flow : summary.flows) {
      if (flow.protocol == protocol.protocol && shown(flow.id)) add_flow(flows, flow);
    }
    tables.push_back(std::move(flows));
  }

  LinkedTable waits{{"Waits", {"Waiter", "For", "Length", "Ended", "Reason", "Detail"}}};
  for (const Wait& wait : summary.waits) {
    if (!shown(wait.flow)) continue;
    waits.targets.push_back({wait.flow, wait.since.id});
    waits.table.rows.push_back({wait.waiter.name, wait.holder.name, wait.duration(now),
                                wait.ended.has_value(), wait.reason, wait.detail});
  }
  tables.push_back(std::move(waits));

  LinkedTable open{{"Open operations", {"From", "To", "Type", "Open for", "Size", "Tag", "Detail"}}};
  for (const OpenOperation& entry : summary.open_operations) {
    const Operation& operation = entry.operation;
    if (!shown(operation.flow)) continue;
    open.targets.push_back({operation.flow, operation.start.id});
    open.table.rows.push_back({entry.src.name, entry.dst.name, operation.kind, now - operation.start.time,
                               operation.size, operation.tag ? Value(Hex{*operation.tag}) : Value(),
                               operation.detail});
  }
  tables.push_back(std::move(open));

  std::erase_if(tables, [](const LinkedTable& linked) { return linked.table.rows.empty(); });
  for (LinkedTable& linked : tables) {
    for (Value::List& row : linked.table.rows) row.resize(linked.table.columns.size());
  }
  return tables;
}

}  // namespace fabscope::gui
