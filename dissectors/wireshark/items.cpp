#include "dissectors/wireshark/items.h"

#include <algorithm>
#include <bit>

#include "dissectors/wireshark/common_fields.h"
#include "dissectors/wireshark/registration.h"

namespace fabscope::wireshark {
namespace {

nstime_t relative_time(std::uint64_t nanoseconds) {
  const Duration duration(static_cast<std::int64_t>(nanoseconds));
  return {duration / 1s, static_cast<int>((duration % 1s).count())};
}

void add_common_copy(proto_tree* tree, tvbuff_t* bytes, const FieldNode& node) {
  const RegisteredField* common = registered(*node.field).common;
  if (common == nullptr) return;
  const nstime_t time = relative_time(node.number);
  proto_item* item =
      proto_registrar_get_ftype(common->id) == FT_RELATIVE_TIME
          ? proto_tree_add_time(tree, common->id, bytes, 0, 0, &time)
          : proto_tree_add_int64(tree, common->id, bytes, 0, 0, static_cast<gint64>(node.number));
  proto_item_set_hidden(item);
}

}  // namespace

Items::Range Items::captured(Place place) const {
  const std::size_t size = tvb_captured_length(bytes_);
  const std::size_t start = std::min(place.offset, size);
  return {static_cast<int>(start), static_cast<int>(std::min(place.length, size - start))};
}

const char* Items::escape(std::string_view raw) const {
  text_.clear();
  text_ << Escaped{raw} << '\0';
  return wmem_strdup(pinfo_->pool, text_.view().data());
}

proto_tree* Items::inside(proto_item* item, const Field& declared) {
  return proto_item_add_subtree(item, registered(declared).subtree);
}

proto_tree* Items::layer(proto_tree* tree, const Protocol& layer, Place place,
                         std::string_view caption) const {
  const RegisteredProtocol& entry = registered(layer);
  const Range range = captured(place);
  proto_item* item = proto_tree_add_item(tree, entry.id, bytes_, range.start, range.length, ENC_NA);
  if (!caption.empty())
    proto_item_append_text(item, ", %.*s", static_cast<int>(caption.size()), caption.data());
  return proto_item_add_subtree(item, entry.subtree);
}

proto_item* Items::number(proto_tree* tree, const Field& declared, Place place, std::uint64_t value) const {
  const RegisteredField& entry = registered(declared);
  const auto [start, length] = captured(place);
  const auto narrow = static_cast<std::uint32_t>(value);
  switch (declared.type) {
    case FieldType::boolean: return proto_tree_add_boolean(tree, entry.id, bytes_, start, length, value != 0);
    case FieldType::u64:
    case FieldType::hex64: return proto_tree_add_uint64(tree, entry.id, bytes_, start, length, value);
    case FieldType::i32:
      return proto_tree_add_int(tree, entry.id, bytes_, start, length, static_cast<gint32>(narrow));
    case FieldType::i64:
      return proto_tree_add_int64(tree, entry.id, bytes_, start, length, static_cast<gint64>(value));
    case FieldType::real:
      return proto_tree_add_double(tree, entry.id, bytes_, start, length, std::bit_cast<double>(value));
    case FieldType::duration: {
      const nstime_t time = relative_time(value);
      return proto_tree_add_time(tree, entry.id, bytes_, start, length, &time);
    }
    default: break;
  }
  proto_item* item = proto_tree_add_uint(tree, entry.id, bytes_, start, length, narrow);
  for (std::size_t bit = 0; bit < entry.bits.size(); ++bit) {
    proto_tree_add_boolean(inside(item, declared), entry.bits[bit], bytes_, start, length, narrow);
    const ValueName& flag = declared.values[bit];
    if ((narrow & flag.value) == 0) continue;
    proto_item_append_text(item, ", %.*s", static_cast<int>(flag.name.size()), flag.name.data());
  }
  return item;
}

proto_item* Items::node(proto_tree* tree, const FieldNode& node) const {
  if (tree == nullptr) return nullptr;
  const int id = registered(*node.field).id;
  const auto [start, length] = captured(node.place);
  proto_item* item = nullptr;
  switch (node.field->type) {
    case FieldType::group:
      item = proto_tree_add_item(tree, id, bytes_, start, length, ENC_NA);
      if (!node.text.empty()) proto_item_append_text(item, ": %s", escape(node.text));
      break;
    case FieldType::bytes:
      item = proto_tree_add_item(tree, id, bytes_, start, length, ENC_NA);
      proto_item_append_text(item, " (%zu byte%s)", node.place.length, node.place.length == 1 ? "" : "s");
      break;
    case FieldType::text:
      item = proto_tree_add_string(tree, id, bytes_, start, length, escape(node.text));
      break;
    case FieldType::packet: return link(tree, *node.field, PacketId::from_bits(node.number), node.place);
    default: item = number(tree, *node.field, node.place, node.number); add_common_copy(tree, bytes_, node);
  }
  if (node.generated) proto_item_set_generated(item);
  return item;
}

proto_item* Items::generated(proto_tree* tree, const Field& declared, std::uint64_t number) const {
  proto_item* item = this->number(tree, declared, {}, number);
  proto_item_set_generated(item);
  return item;
}

proto_item* Items::generated(proto_tree* tree, const Field& declared, const char* text) const {
  proto_item* item = proto_tree_add_string(tree, registered(declared).id, bytes_, 0, 0, text);
  proto_item_set_generated(item);
  return item;
}

proto_item* Items::link(proto_tree* tree, const Field& declared, PacketId packet, Place place) const {
  const std::uint32_t frame = session_.number_of(packet);
  if (frame == 0) return nullptr;
  proto_item* item = number(tree, declared, place, frame);
  proto_item_set_generated(item);
  return item;
}

}  // namespace fabscope::wireshark
