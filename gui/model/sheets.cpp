#include "gui/model/sheets.h"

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

void add_flow(Sheet& sheet, const FlowSummary& flow) {
  sheet.targets.push_back({flow.id});
  sheet.table.rows.push_back({flow.src().name, flow.dst().name,
                              flow.waiting ? "waiting" : severity_name(flow.worst.value_or(Severity::note)),
                              flow.messages, flow.bytes});
  if (!flow.waiting && flow.worst <= Severity::note) sheet.table.rows.back()[2] = "ok";
  for (const Figure& entry : flow.figures()) {
    if (!entry.heading.empty()) put(sheet.table, std::string(entry.heading), entry.value);
  }
  for (const auto& [role, name] :
       {std::pair(Role::round_trip, "RTT "), std::pair(Role::latency, "Latency ")}) {
    const auto percentiles = flow.percentiles(role);
    if (!percentiles) continue;
    put(sheet.table, name + std::string("p50"), percentiles->p50);
    put(sheet.table, name + std::string("p99"), percentiles->p99);
  }
}

}  // namespace

std::vector<Sheet> make_sheets(const Document& document, const Matches& matches) {
  const Summary& summary = document.summary();
  const Time now = summary.capture.last_time;
  const auto shown = [&](FlowId flow) {
    const std::optional<LaneId> lane = document.lane_of(flow);
    return !lane || matches.shows(*lane);
  };

  std::vector<Sheet> sheets;
  for (const Table& table : summary.tables) sheets.push_back({table});
  for (const ProtocolSummary& protocol : summary.protocols) {
    const Protocol* wanted = matches.filter().protocol;
    if (wanted != nullptr && wanted != protocol.protocol) continue;
    for (const Table& table : protocol.tables) sheets.push_back({table});
    Sheet flows{
        {fmt::format("{} flows", protocol.protocol->label), {"From", "To", "State", "Messages", "Bytes"}}};
    for (const FlowSummary& flow : summary.flows) {
      if (flow.protocol == protocol.protocol && shown(flow.id)) add_flow(flows, flow);
    }
    sheets.push_back(std::move(flows));
  }

  Sheet waits{{"Waits", {"Waiter", "For", "Length", "Ended", "Reason", "Detail"}}};
  for (const Wait& wait : summary.waits) {
    if (!shown(wait.flow)) continue;
    waits.targets.push_back({wait.flow, wait.since.id});
    waits.table.rows.push_back({wait.waiter.name, wait.holder.name, wait.duration(now),
                                wait.ended.has_value(), wait.reason, wait.detail});
  }
  sheets.push_back(std::move(waits));

  Sheet open{{"Open operations", {"From", "To", "Type", "Open for", "Size", "Tag", "Detail"}}};
  for (const OpenOperation& entry : summary.open_operations) {
    const Operation& operation = entry.operation;
    if (!shown(operation.flow)) continue;
    open.targets.push_back({operation.flow, operation.start.id});
    open.table.rows.push_back({entry.src.name, entry.dst.name, operation.kind, now - operation.start.time,
                               operation.size, operation.tag ? Value(Hex{*operation.tag}) : Value(),
                               operation.detail});
  }
  sheets.push_back(std::move(open));

  std::erase_if(sheets, [](const Sheet& sheet) { return sheet.table.rows.empty(); });
  for (Sheet& sheet : sheets) {
    for (Value::List& row : sheet.table.rows) row.resize(sheet.table.columns.size());
  }
  return sheets;
}

}  // namespace fabscope::gui
