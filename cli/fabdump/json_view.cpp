#include <algorithm>
#include <bit>

#include "cli/fabdump/json_output.h"
#include "cli/fabdump/view.h"

namespace fabscope::cli {
namespace {

/// Writes a message's tree as nested objects. A group, and a field that repeats, is a list.
class JsonFields {
 public:
  using Nodes = std::span<const FieldNode>;

  JsonFields(JsonWriter& json, const Message& message) : json_(json), message_(message) {}

  /// `nodes` are the object's members, each followed by its descendants.
  void write_object(Nodes nodes, std::size_t depth) {
    // Few fields repeat, so a search is made only for those whose bit another node shares.
    std::uint64_t seen = 0;
    std::uint64_t shared = 0;
    for (const FieldNode& node : nodes) {
      if (node.depth != depth) continue;
      shared |= seen & bit_of(node);
      seen |= bit_of(node);
    }
    seen = 0;
    json_.begin_object();
    for (std::size_t index = 0; index < nodes.size(); ++index) {
      const FieldNode& node = nodes[index];
      if (node.depth != depth) continue;
      const std::uint64_t bit = bit_of(node);
      if ((seen & bit) != 0 && follows_same(nodes.first(index), node)) continue;
      seen |= bit;
      json_.name(node.layer != nullptr ? node.layer->name : node.field->name);
      const Nodes rest = nodes.subspan(index);
      if (is_group(node) || ((shared & bit) != 0 && !from_next(rest).empty())) {
        write_list(rest);
      } else {
        write_first(rest);
      }
    }
    json_.end_object();
  }

 private:
  /// A catalog's fields are allocated one after another, so they seldom share a bit.
  static std::uint64_t bit_of(const FieldNode& node) {
    return std::uint64_t{1} << reinterpret_cast<std::uintptr_t>(node.field) / sizeof(Field) % 64;
  }
  static bool is_group(const FieldNode& node) {
    return node.field != nullptr && node.field->type == FieldType::group;
  }
  static bool same_key(const FieldNode& a, const FieldNode& b) {
    return a.field == b.field && a.layer == b.layer && a.depth == b.depth;
  }
  static bool follows_same(Nodes earlier, const FieldNode& node) {
    return std::any_of(earlier.rbegin(), earlier.rend(),
                       [&](const FieldNode& other) { return same_key(other, node); });
  }
  /// From the next repeat of the first node on.
  static Nodes from_next(Nodes nodes) {
    const auto repeats = [&](const FieldNode& node) { return same_key(node, nodes.front()); };
    return {std::find_if(nodes.begin() + 1, nodes.end(), repeats), nodes.end()};
  }

  void write_list(Nodes nodes) {
    json_.begin_list();
    for (; !nodes.empty(); nodes = from_next(nodes)) write_first(nodes);
    json_.end_list();
  }

  void write_first(Nodes nodes) {
    const FieldNode& node = nodes.front();
    if (node.layer == nullptr && !is_group(node)) return write_scalar(node);
    const auto end = std::find_if(nodes.begin() + 1, nodes.end(),
                                  [&](const FieldNode& later) { return later.depth <= node.depth; });
    write_object({nodes.begin() + 1, end}, node.depth + std::size_t{1});
  }

  void write_scalar(const FieldNode& node) {
    const auto signed_number = static_cast<std::int64_t>(node.number);
    switch (node.field->type) {
      case FieldType::boolean: return json_.value(node.number != 0);
      case FieldType::i32:
      case FieldType::i64: return json_.value(signed_number);
      case FieldType::hex64: return json_.value(Hex{node.number});
      case FieldType::real: return json_.value(std::bit_cast<double>(node.number));
      case FieldType::text: return json_.value(node.text);
      case FieldType::bytes:
        return write_bytes(message_.data.from(node.place.offset).first(node.place.length).captured);
      case FieldType::duration: return json_.value(Duration(signed_number));
      case FieldType::packet: return json_.value(PacketId::from_bits(node.number).record());
      default: return json_.value(node.number);
    }
  }

  void write_bytes(Bytes bytes) {
    constexpr std::size_t kShown = 64;
    json_.begin_object();
    json_.member("length", bytes.size()).member("hex", HexBytes{bytes.first(std::min(bytes.size(), kShown))});
    json_.end_object();
  }

  JsonWriter& json_;
  const Message& message_;
};

class JsonView final : public View {
 public:
  JsonView(const Options& options, Text& out)
      : json_(out, options.analysis.files, options.lines.nanoseconds) {}

  void message(const Flow& flow, const Message& message, Time stamp) override {
    begin_line("message", message.packet.id, stamp);
    json_.name("protocol").name(message.protocol->name);
    json_.member("src", flow.src.name).member("dst", flow.dst.name);
    json_.name("type").name(message.type_name());
    json_.member("length", message.data.length);
    write_marks(message.marks);
    tree_.clear();
    describe(message, tree_);
    JsonFields(json_.name("fields"), message).write_object(tree_.nodes(), 0);
    end_line();
  }

  void finding(const FindingEvent& event, Time stamp) override {
    const Finding& finding = event.finding;
    begin_line("finding", event.packet.id, stamp);
    json_.member("id", finding.kind->id)
        .member("severity", severity_name(event.severity))
        .member("cleared", event.change == FindingEvent::Change::cleared)
        .member("count", finding.count);
    json_.parties(finding.src, finding.dst);
    json_.member("evidence", event.evidence).member("advice", finding.advice);
    end_line();
  }

 private:
  void begin_line(std::string_view kind, PacketId packet, Time stamp) {
    json_.begin_object();
    json_.name("kind").name(kind);
    json_.time("time", stamp);
    json_.member("packet", packet.record());
    json_.file_of(packet);
  }

  void end_line() {
    json_.end_object();
    json_.end_line();
  }

  void write_marks(Marks marks) {
    json_.name("marks").begin_list();
    if (marks.resend) json_.name("resend");
    if (marks.after_loss) json_.name("after_loss");
    if (marks.control) json_.name("control");
    if (marks.malformed) json_.name("malformed");
    if (marks.refusal) json_.name("refusal");
    if (marks.carrier) json_.name("carrier");
    json_.end_list();
  }

  JsonOutput json_;
  FieldTree tree_;
};

}  // namespace

std::unique_ptr<View> make_json_view(const Options& options, Text& out) {
  return std::make_unique<JsonView>(options, out);
}

}  // namespace fabscope::cli
