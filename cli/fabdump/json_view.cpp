#include <algorithm>
#include <bit>

#include "cli/common/json.h"
#include "cli/fabdump/summary_json.h"
#include "cli/fabdump/view.h"

namespace fabscope::cli {
namespace {

Value bytes_value(Bytes bytes) {
  constexpr std::size_t kShown = 64;
  std::string hex;
  for (const std::uint8_t byte : bytes.first(std::min(bytes.size(), kShown)))
    hex += fmt::format("{:02x}", byte);
  return Value::Object{{"length", bytes.size()}, {"hex", hex}};
}

Value scalar_value(const FieldNode& node, const Message& message) {
  const auto signed_number = static_cast<std::int64_t>(node.number);
  switch (node.field->type) {
    case FieldType::boolean: return node.number != 0;
    case FieldType::i32:
    case FieldType::i64: return signed_number;
    case FieldType::hex64: return Hex{node.number};
    case FieldType::real: return std::bit_cast<double>(node.number);
    case FieldType::text: return node.text;
    case FieldType::bytes:
      return bytes_value(message.data.from(node.place.offset).first(node.place.length).captured);
    case FieldType::duration: return Duration(signed_number);
    case FieldType::packet: return PacketId::from_bits(node.number).record();
    default: return node.number;
  }
}

/// Consumes the nodes at `depth` and below. A group, and a field that repeats, is a list.
Value::Object fields_object(std::span<const FieldNode>& nodes, std::size_t depth, const Message& message) {
  Value::Object object;
  while (!nodes.empty() && nodes.front().depth == depth) {
    const FieldNode& node = nodes.front();
    nodes = nodes.subspan(1);
    const bool group = node.field != nullptr && node.field->type == FieldType::group;
    const std::string_view key = node.layer != nullptr ? node.layer->name : node.field->name;
    Value value = group || node.layer != nullptr ? fields_object(nodes, depth + 1, message)
                                                 : scalar_value(node, message);

    const auto earlier = std::ranges::find(object, key, &Figure::key);
    if (earlier == object.end()) {
      object.push_back({key, group ? Value::List{std::move(value)} : std::move(value)});
      continue;
    }
    if (!std::holds_alternative<Value::List>(earlier->value.data))
      earlier->value = Value::List{earlier->value};
    std::get<Value::List>(earlier->value.data).push_back(std::move(value));
  }
  return object;
}

Value marks_list(Marks marks) {
  Value::List names;
  if (marks.resend) names.emplace_back("resend");
  if (marks.after_loss) names.emplace_back("after_loss");
  if (marks.control) names.emplace_back("control");
  if (marks.malformed) names.emplace_back("malformed");
  if (marks.refusal) names.emplace_back("refusal");
  if (marks.carrier) names.emplace_back("carrier");
  return names;
}

class JsonView final : public View {
 public:
  explicit JsonView(std::vector<std::string> files) : files_(std::move(files)) {}

  void message(const Flow& flow, const Message& message, Time stamp, Text& out) override {
    tree_.clear();
    describe(message, tree_);
    std::span<const FieldNode> nodes = tree_.nodes();
    Value::Object line = begin_line("message", message.packet.id, stamp);
    line.insert(line.end(), {{"protocol", message.protocol->name},
                             {"src", flow.src.name},
                             {"dst", flow.dst.name},
                             {"type", message.type_name()},
                             {"length", message.data.length},
                             {"marks", marks_list(message.marks)}});
    line.push_back({"fields", fields_object(nodes, 0, message)});
    out << to_json(std::move(line)) << '\n';
  }

  void finding(const FindingEvent& event, Time stamp, Text& out) override {
    const Finding& finding = event.finding;
    Value::Object line = begin_line("finding", event.packet.id, stamp);
    line.insert(line.end(), {{"id", finding.kind->id},
                             {"severity", severity_name(event.severity)},
                             {"cleared", event.change == FindingEvent::Change::cleared},
                             {"count", finding.count},
                             {"src", name_or_null(finding.src)},
                             {"dst", name_or_null(finding.dst)},
                             {"evidence", event.evidence},
                             {"advice", finding.advice}});
    out << to_json(std::move(line)) << '\n';
  }

 private:
  Value::Object begin_line(std::string_view kind, PacketId packet, Time stamp) const {
    return {{"kind", kind},
            {"time", to_seconds(stamp)},
            {"packet", packet.record()},
            {"file", file_name(files_, packet)}};
  }

  std::vector<std::string> files_;
  FieldTree tree_;
};

}  // namespace

std::unique_ptr<View> make_json_view(std::vector<std::string> files) {
  return std::make_unique<JsonView>(std::move(files));
}

}  // namespace fabscope::cli
