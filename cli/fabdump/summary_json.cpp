#include "cli/fabdump/summary_json.h"

#include "cli/fabdump/json_output.h"
#include "dissectors/core/model/protocol.h"

namespace fabscope::cli {
namespace {

constexpr int kSchema = 1;

class SummaryJson {
 public:
  SummaryJson(const Summary& summary, bool nanoseconds, Text& out)
      : summary_(summary), capture_(summary.capture), json_(out, capture_.files, nanoseconds) {}

  void write() {
    json_.begin_object();
    json_.member("schema", kSchema).member("verdict", summary_.verdict).name("advice");
    summary_.advice.empty() ? json_.null() : json_.value(summary_.advice);
    write_object("capture", capture_);
    json_.name("protocols").begin_object();
    for (const ProtocolSummary& protocol : summary_.protocols)
      write_object(protocol.protocol->name, protocol);
    json_.end_object();
    json_.member("open_operations_unlisted", summary_.open_operations_unlisted).members(summary_.facts);
    write_list("waits", summary_.waits);
    write_list("open_operations", summary_.open_operations);
    write_list("flows", summary_.flows);
    write_list("findings", summary_.findings);
    json_.end_object();
    json_.end_line();
  }

 private:
  template <typename Row>
  void write_object(std::string_view key, const Row& row) {
    json_.name(key).begin_object();
    write_members(row);
    json_.end_object();
  }

  template <typename Row>
  void write_list(std::string_view key, const std::vector<Row>& rows) {
    json_.name(key).begin_list();
    for (const Row& row : rows) {
      json_.begin_object();
      write_members(row);
      json_.end_object();
    }
    json_.end_list();
  }

  void write_time(std::string_view key, std::optional<Time> time) {
    json_.time(key, time ? std::optional(capture_.timeline.stamp_of(*time)) : std::nullopt);
  }

  void write_members(const CaptureSummary& capture) {
    json_.member("packets", capture.packets).member("duplicates", capture.duplicates);
    write_time("first_time", capture.packets > 0 ? std::optional(capture.first_time) : std::nullopt);
    write_time("last_time", capture.packets > 0 ? std::optional(capture.last_time) : std::nullopt);
    json_.member("files", capture.files);
  }

  void write_members(const TypeCounts& types) {
    for (const auto& [name, count] : types) json_.member(name, count);
  }

  void write_members(const ProtocolSummary& protocol) {
    write_object("types", protocol.types);
    json_.members(protocol.facts);
    write_list("tables", protocol.tables);
  }

  void write_members(const Table& table) {
    json_.member("title", table.title).member("columns", table.columns).member("rows", table.rows);
  }

  void write_members(const Wait& wait) {
    json_.member("waiter", wait.waiter.name)
        .member("holder", wait.holder.name)
        .member("reason", wait.reason)
        .member("detail", wait.detail)
        .member("finding", wait.cause->id);
    write_time("since", wait.since.time);
    write_time("ended", wait.ended);
    json_.member("seconds", wait.duration(capture_.last_time));
    if (wait.since.id) {
      write_packet("packet", wait.since.id);
    } else {
      json_.name("packet").null();
      json_.name("file").null();
    }
  }

  void write_members(const OpenOperation& open) {
    const Operation& operation = open.operation;
    json_.member("protocol", open.protocol->name);
    json_.parties(open.src, open.dst);
    json_.member("type", operation.kind)
        .member("size", operation.size)
        .member("tag", operation.tag ? std::optional(Hex{*operation.tag}) : std::nullopt)
        .member("detail", operation.detail);
    write_time("since", operation.start.time);
    json_.member("seconds", capture_.last_time - operation.start.time);
    write_packet("packet", operation.start.id);
  }

  void write_members(const FlowSummary& flow) {
    json_.member("protocol", flow.protocol->name)
        .member("src", flow.src().name)
        .member("dst", flow.dst().name);
    write_object("types", flow.types());
    json_.member("messages", flow.messages).member("bytes", flow.bytes);
    write_time("first_time", flow.first_time);
    write_time("last_time", flow.last_time);
    json_.members(flow.figures());
  }

  void write_members(const Finding& finding) {
    json_.member("id", finding.kind->id)
        .member("severity", severity_name(finding.severity))
        .member("count", finding.count);
    write_packet("first_packet", finding.first.id);
    write_time("first_time", finding.first.time);
    write_time("last_time", finding.last_time);
    json_.member("active", finding.active);
    json_.parties(finding.src, finding.dst);
    json_.member("evidence", finding.evidence).member("advice", finding.advice);
  }

  void write_packet(std::string_view key, PacketId packet) {
    json_.member(key, packet.record());
    json_.file_of(packet);
  }

  const Summary& summary_;
  const CaptureSummary& capture_;
  JsonOutput json_;
};

}  // namespace

void write_summary_json(const Summary& summary, bool nanoseconds, Text& out) {
  SummaryJson(summary, nanoseconds, out).write();
}

}  // namespace fabscope::cli
