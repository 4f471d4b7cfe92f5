#pragma once

#include "dissectors/wireshark/session.h"

namespace fabscope::wireshark {

/// Adds the core's fields to Wireshark's tree, over the bytes of one tvb. With a null tree it does nothing.
class Items {
 public:
  Items(Session& session, Dissection& dissection, packet_info* pinfo, tvbuff_t* bytes)
      : session_(session), text_(dissection.text), pinfo_(pinfo), bytes_(bytes) {}

  /// With a subtree, for its fields.
  proto_tree* layer(proto_tree* tree, const Protocol& layer, Place place, std::string_view caption) const;
  /// Null for a link to a frame that Wireshark does not have.
  proto_item* node(proto_tree* tree, const FieldNode& node) const;

  proto_item* generated(proto_tree* tree, const Field& declared, std::uint64_t number) const;
  proto_item* generated(proto_tree* tree, const Field& declared, const char* text) const;
  proto_item* link(proto_tree* tree, const Field& declared, PacketId packet, Place place = {}) const;

  /// Text from a packet, made safe, in the packet's pool.
  const char* escape(std::string_view raw) const;
  static proto_tree* inside(proto_item* item, const Field& declared);

 private:
  /// The part of a place that was captured, as Wireshark counts.
  struct Range {
    int start;
    int length;
  };
  Range captured(Place place) const;
  proto_item* number(proto_tree* tree, const Field& declared, Place place, std::uint64_t value) const;

  Session& session_;
  Text& text_;
  packet_info* pinfo_;
  tvbuff_t* bytes_;
};

}  // namespace fabscope::wireshark
