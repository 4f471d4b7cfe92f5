#include "dissectors/wireshark/statistics.h"

#include <algorithm>
#include <map>

#include "dissectors/wireshark/hooks.h"

namespace fabscope::wireshark {
namespace {

/// A row of the tree. Rows of one name under one parent are one row.
class Row {
 public:
  explicit Row(stats_tree* tree, int id = 0) : tree_(tree), id_(id) {}

  Row add(const std::string& name, std::uint64_t count = 0, int flags = 0) const {
    const int shown = static_cast<int>(std::min<std::uint64_t>(count, G_MAXINT));
    const int id = set_stat_node(tree_, name.c_str(), id_, true, shown);
    stat_node_set_flags(tree_, name.c_str(), id_, true, flags);
    return Row(tree_, id);
  }

 private:
  stats_tree* tree_;
  int id_;
};

std::string parties_text(const Party& src, const Party& dst) {
  if (src.name.empty()) return "whole capture";
  return dst.name.empty() ? src.name : src.name + " > " + dst.name;
}

void add_figures(const Row& row, const Value::Object& figures) {
  for (const Figure& entry : figures) {
    if (!entry.value.null()) row.add(fmt::format("{}: {}", entry.key, entry.value.text()));
  }
}

std::uint64_t total(const TypeCounts& types) {
  std::uint64_t sum = 0;
  for (const auto& [name, count] : types) sum += count;
  return sum;
}

void add_types(const Row& row, const TypeCounts& types) {
  for (const auto& [name, count] : types) row.add(std::string(name), count);
}

void add_findings(const Row& root, const Summary& summary) {
  if (summary.findings.empty()) return;
  std::map<const FindingKind*, std::uint64_t> counts;
  std::uint64_t all = 0;
  for (const Finding& finding : summary.findings) {
    counts[finding.kind] += finding.count;
    all += finding.count;
  }
  const Row section = root.add("Findings", all, ST_FLG_SORT_TOP);
  for (const Finding& finding : summary.findings) {
    const Row row = section
                        .add(std::string(finding.kind->id), counts[finding.kind],
                             finding.severity > Severity::note ? ST_FLG_SORT_TOP : 0)
                        .add(fmt::format("{}, {}, from packet {}{}", severity_name(finding.severity),
                                         parties_text(finding.src, finding.dst), finding.first.id.record(),
                                         finding.active ? ", ongoing" : ""),
                             finding.count);
    row.add(finding.evidence, finding.count, ST_FLG_SORT_TOP);
    if (finding.severity > Severity::note) row.add(finding.advice);
  }
}

void add_waits(const Row& root, const Summary& summary) {
  const Time now = summary.capture.last_time;
  for (const Wait& wait : summary.waits) root.add("Waits", summary.waits.size()).add(wait.sentence(now), 1);
  for (const OpenOperation& open : summary.open_operations) {
    const Operation& operation = open.operation;
    root.add("Open operations", summary.open_operations.size() + summary.open_operations_unlisted,
             ST_FLG_DEF_NOEXPAND)
        .add(fmt::format("packet {}: {} {}, open for {}{}{}", operation.start.id.record(), operation.kind,
                         parties_text(open.src, open.dst), duration_text(now - operation.start.time),
                         operation.detail.empty() ? "" : ", ", operation.detail),
             1);
  }
}

void add_table(const Row& parent, const Table& table) {
  for (const Value::List& cells : table.rows) {
    std::string line;
    for (std::size_t column = 0; column < std::min(cells.size(), table.columns.size()); ++column) {
      if (cells[column].null()) continue;
      line += fmt::format("{}{} {}", line.empty() ? "" : ", ", table.columns[column], cells[column].text());
    }
    parent.add(escaped(table.title)).add(line);
  }
}

void add_protocol(const Row& root, const ProtocolSummary& protocol, const Summary& summary) {
  const std::uint64_t messages = total(protocol.types);
  const Row section = root.add(std::string(protocol.protocol->label), messages);
  add_types(section.add("Messages", messages), protocol.types);
  add_figures(section, protocol.facts);
  for (const Table& table : protocol.tables) add_table(section, table);
  for (const FlowSummary& flow : summary.flows) {
    if (flow.protocol != protocol.protocol) continue;
    const Row row = section.add("Flows", messages)
                        .add(fmt::format("flow {}, {}", flow.id, parties_text(flow.src(), flow.dst())),
                             flow.messages, ST_FLG_DEF_NOEXPAND);
    add_types(row, flow.types());
    row.add(fmt::format("bytes: {}", flow.bytes));
    add_figures(row, flow.figures());
  }
}

void fill(stats_tree* tree) {
  const Session* session = current_session();
  if (session == nullptr) return;
  const Summary summary = session->summary();
  const Row root(tree);
  const Row verdict = root.add("Verdict", summary.capture.packets, ST_FLG_SORT_TOP);
  verdict.add(summary.verdict, 1, ST_FLG_SORT_TOP);
  if (!summary.advice.empty()) verdict.add(summary.advice);
  add_findings(root, summary);
  add_waits(root, summary);
  for (const Table& table : summary.tables) add_table(root, table);
  for (const ProtocolSummary& protocol : summary.protocols) add_protocol(root, protocol, summary);
}

// The GUI opens the tree on a capture that was read already; tshark opens it first and draws it at the end.
// Nothing else tells a dissector that a single pass is over, so a listener waits for that draw. Being the
// newer one, it is drawn before the tree.
struct Pending {
  stats_tree* tree = nullptr;
  bool saw_frames = false;
} pending;

void draw_pending(void* /*listener*/) {
  if (pending.tree == nullptr) return;
  if (pending.saw_frames && current_session() != nullptr) current_session()->finish();
  fill(std::exchange(pending.tree, nullptr));
}

void open_tree(stats_tree* tree) {
  pending = {};
  if (current_session() != nullptr) return fill(tree);
  pending.tree = tree;
  GString* error = register_tap_listener(kTap, &pending, nullptr, TL_REQUIRES_NOTHING, nullptr, nullptr,
                                         draw_pending, nullptr);
  g_assert(error == nullptr);  // the tap is ours and there is no filter
}

tap_packet_status count_frame(stats_tree* /*tree*/, packet_info* /*pinfo*/, epan_dissect_t* /*dissection*/,
                              const void* /*data*/, tap_flags_t /*flags*/) {
  pending.saw_frames = true;
  return TAP_PACKET_REDRAW;
}

void close_tree(stats_tree* tree) {
  if (pending.tree == tree) pending.tree = nullptr;
}

}  // namespace

void register_statistics() {
  stats_tree_register_plugin(kTap, "fabscope", "fabscope", 0, count_frame, open_tree, close_tree);
}

}  // namespace fabscope::wireshark
