#include "dissectors/lnet/decode.h"

#include "dissectors/lnet/fields.h"
#include "dissectors/lnet/protocol.h"

namespace fabscope::lnet {
namespace {

Handle read_handle(Cursor& in, const Field& group) {
  if (!in.has(16)) {
    in.skip(16);
    return {};
  }
  in.open(group);
  const Handle handle{in.u64(field.interface_cookie), in.u64(field.object_cookie)};
  in.close(handle == kNoAck ? "none" : std::string_view());
  return handle;
}

void read_body(Cursor& in, Header& header) {
  switch (header.type) {
    case Type::ack:
      header.handle = read_handle(in, field.dst_wmd);
      header.match_bits = in.u64(field.match_bits);
      header.length = in.u32(field.mlength);
      return;
    case Type::put:
      header.handle = read_handle(in, field.ack_wmd);
      header.match_bits = in.u64(field.match_bits);
      header.hdr_data = in.u64(field.hdr_data);
      header.portal = in.u32(field.portal);
      header.offset = in.u32(field.offset);
      return;
    case Type::get:
      header.handle = read_handle(in, field.return_wmd);
      header.match_bits = in.u64(field.match_bits);
      header.portal = in.u32(field.portal);
      header.offset = in.u32(field.offset);
      header.length = in.u32(field.sink_length);
      return;
    case Type::reply: header.handle = read_handle(in, field.dst_wmd); return;
    case Type::hello:
      header.hdr_data = in.u64(field.incarnation);
      header.length = in.u32(field.hello_type);
      return;
  }
}

Header read_header(Cursor& in) {
  const std::size_t start = in.offset();
  Header header;
  header.dst = read_nid(in, field.dest_nid);
  header.src = read_nid(in, field.src_nid);
  header.dst_pid = in.u32(field.dest_pid);
  header.src_pid = in.u32(field.src_pid);
  header.type = Type{in.u32(field.type)};
  header.payload_length = in.u32(field.payload_length);
  read_body(in, header);
  in.seek(start + kHeaderLength);
  return header;
}

void describe_payload(Cursor in, const Header& header) {
  if (header.type == Type::reply && decode_ping_reply(in)) return;
  const std::size_t start = in.offset();
  const Payload data = in.take(header.payload_length, field.payload);
  if (header.type != Type::put) return;
  hand_over_put(*in.tree(), header.portal, header.match_bits, {start, data.captured.size()});
}

/// A copy of read_header() in which the compiler removes the checks for a tree.
[[gnu::flatten]] Header read_header_without_tree(Payload bytes) {
  Cursor in(bytes, ByteOrder::little);
  return read_header(in);
}

}  // namespace

Header decode(Cursor& in, bool follows) {
  if (in.tree() == nullptr || !in.has(1)) return read_header_without_tree(in.take(kHeaderLength));

  Cursor layer = in;
  in.skip(kHeaderLength);
  layer.set_order(ByteOrder::little);
  layer.open(protocol());
  const Header header = read_header(layer);
  if (follows && layer.ok()) {
    describe_payload(layer, header);
    layer.skip(header.payload_length);
  }
  layer.close();
  return header;
}

std::optional<PingReply> decode_ping_reply(Cursor in) {
  constexpr std::size_t kFixedPart = 16;
  if (!in.has(kFixedPart)) return std::nullopt;
  const std::uint32_t magic = Cursor(in.rest(), ByteOrder::little).u32();
  if (magic != kPingMagic && magic != __builtin_bswap32(kPingMagic)) return std::nullopt;

  PingReply reply{.order = magic == kPingMagic ? ByteOrder::little : ByteOrder::big};
  in.set_order(reply.order);
  in.open(field.ping);
  in.skip(4);
  reply.version = in.u32(field.ping_version);
  reply.pid = in.u32(field.ping_pid);
  const std::uint32_t count = in.u32(field.ping_count);
  while (reply.interfaces.size() < count && in.has(8)) {
    reply.interfaces.push_back(read_nid(in, field.ping_nid));
    if (reply.version != 1) in.skip(8);
  }
  in.close();
  return reply;
}

void hand_over_put(FieldTree& tree, std::uint32_t portal, std::uint64_t match_bits, Place data) {
  if (data.length > 0) tree.hand_over({"lnet.ptl_index", portal, match_bits, data});
}

}  // namespace fabscope::lnet
