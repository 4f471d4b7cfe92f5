#include "cli/fabdump/summary_json.h"

#include "cli/common/json.h"
#include "dissectors/core/model/protocol.h"

namespace fabscope::cli {
namespace {

constexpr int kSchema = 1;

Value counts_object(const TypeCounts& types) {
  Value::Object object;
  for (const auto& [name, count] : types) object.push_back({name, count});
  return object;
}

Value table_object(const Table& table) {
  return Value::Object{{"title", table.title},
                       {"columns", Value::List(table.columns.begin(), table.columns.end())},
                       {"rows", Value::List(table.rows.begin(), table.rows.end())}};
}

class SummaryRows {
 public:
  explicit SummaryRows(const CaptureSummary& capture) : capture_(capture) {}

  Value capture() const {
    const bool any = capture_.packets > 0;
    return Value::Object{{"packets", capture_.packets},
                         {"duplicates", capture_.duplicates},
                         {"first_time", any ? stamp(capture_.first_time) : Value()},
                         {"last_time", any ? stamp(capture_.last_time) : Value()},
                         {"files", Value::List(capture_.files.begin(), capture_.files.end())}};
  }

  Value operator()(const Wait& wait) const {
    return Value::Object{{"waiter", wait.waiter.name},
                         {"holder", wait.holder.name},
                         {"reason", wait.reason},
                         {"detail", wait.detail},
                         {"finding", wait.cause->id},
                         {"since", stamp(wait.since.time)},
                         {"ended", wait.ended ? stamp(*wait.ended) : Value()},
                         {"seconds", wait.duration(capture_.last_time)},
                         {"packet", wait.since.id ? Value(wait.since.id.record()) : Value()},
                         {"file", wait.since.id ? file_name(capture_.files, wait.since.id) : Value()}};
  }

  Value operator()(const OpenOperation& open) const {
    const Operation& operation = open.operation;
    return Value::Object{{"protocol", open.protocol->name},
                         {"src", name_or_null(open.src)},
                         {"dst", name_or_null(open.dst)},
                         {"type", operation.kind},
                         {"size", operation.size},
                         {"tag", operation.tag ? Value(Hex{*operation.tag}) : Value()},
                         {"detail", operation.detail},
                         {"since", stamp(operation.start.time)},
                         {"seconds", capture_.last_time - operation.start.time},
                         {"packet", operation.start.id.record()},
                         {"file", file_name(capture_.files, operation.start.id)}};
  }

  Value operator()(const FlowSummary& flow) const {
    Value::Object object{{"protocol", flow.protocol->name},
                         {"src", flow.src().name},
                         {"dst", flow.dst().name},
                         {"types", counts_object(flow.types())},
                         {"messages", flow.messages},
                         {"bytes", flow.bytes},
                         {"first_time", stamp(flow.first_time)},
                         {"last_time", stamp(flow.last_time)}};
    for (Figure& entry : flow.figures()) object.push_back(std::move(entry));
    return object;
  }

  Value operator()(const Finding& finding) const {
    return Value::Object{{"id", finding.kind->id},
                         {"severity", severity_name(finding.severity)},
                         {"count", finding.count},
                         {"first_packet", finding.first.id.record()},
                         {"file", file_name(capture_.files, finding.first.id)},
                         {"first_time", stamp(finding.first.time)},
                         {"last_time", stamp(finding.last_time)},
                         {"active", finding.active},
                         {"src", name_or_null(finding.src)},
                         {"dst", name_or_null(finding.dst)},
                         {"evidence", finding.evidence},
                         {"advice", finding.advice}};
  }

 private:
  Value stamp(Time time) const { return to_seconds(capture_.timeline.stamp_of(time)); }

  const CaptureSummary& capture_;
};

Value protocols_object(const std::vector<ProtocolSummary>& protocols) {
  Value::Object all;
  for (const ProtocolSummary& protocol : protocols) {
    Value::Object one{{"types", counts_object(protocol.types)}};
    one.insert(one.end(), protocol.facts.begin(), protocol.facts.end());
    Value::List tables;
    for (const Table& table : protocol.tables) tables.push_back(table_object(table));
    one.push_back({"tables", std::move(tables)});
    all.push_back({protocol.protocol->name, std::move(one)});
  }
  return all;
}

/// A row at a time, because a hundred thousand flows as one JSON tree would take ten times their text.
template <typename Row>
void write_list(std::string_view key, const std::vector<Row>& list, const SummaryRows& rows, Text& out) {
  out << ",\"" << key << "\":[";
  for (const Row& row : list) out << (&row == list.data() ? "" : ",") << to_json(rows(row));
  out << ']';
}

}  // namespace

Value name_or_null(const Party& party) { return party.name.empty() ? Value() : Value(party.name); }

Value file_name(const std::vector<std::string>& files, PacketId packet) {
  return packet.file() < files.size() ? Value(files[packet.file()]) : Value();
}

void write_summary_json(const Summary& summary, Text& out) {
  const SummaryRows rows(summary.capture);
  std::string head =
      to_json(Value::Object{{"schema", kSchema},
                            {"verdict", summary.verdict},
                            {"advice", summary.advice.empty() ? Value() : Value(summary.advice)},
                            {"capture", rows.capture()},
                            {"protocols", protocols_object(summary.protocols)},
                            {"open_operations_unlisted", summary.open_operations_unlisted}});
  head.pop_back();  // the lists go inside the same braces
  out << head;
  for (const Figure& fact : summary.facts) out << ",\"" << fact.key << "\":" << to_json(fact.value);
  write_list("waits", summary.waits, rows, out);
  write_list("open_operations", summary.open_operations, rows, out);
  write_list("flows", summary.flows, rows, out);
  write_list("findings", summary.findings, rows, out);
  out << "}\n";
}

}  // namespace fabscope::cli
