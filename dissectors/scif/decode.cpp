#include "dissectors/scif/decode.h"

#include "dissectors/core/model/cursor.h"
#include "dissectors/scif/fields.h"

namespace fabscope::scif {
namespace {

Envelope read_envelope(Cursor& in) {
  return {in.u16(field.communicator), in.i32(field.source), in.i32(field.mpi_tag), in.u16(field.mpi_seq)};
}

void read_ob1(Cursor& in, Fragment& fragment) {
  if (in.u8() != fragment.tag) fragment.defect = "its tag differs from the ob1 type in its payload";
  if ((in.u8(field.ob1_flags) & kNetworkOrderFlag) != 0) in.set_order(ByteOrder::big);
  switch (fragment.type) {
    case Type::match:
      fragment.envelope = read_envelope(in);
      fragment.data_length = in.remaining();
      break;
    case Type::rndv:
      fragment.envelope = read_envelope(in);
      in.skip(2);
      fragment.message_length = in.u64(field.message_length);
      in.u64(field.send_request);
      fragment.data_length = in.remaining();
      break;
    case Type::rget: fragment.envelope = read_envelope(in); break;
    case Type::frag:
      in.skip(6);
      fragment.message_offset = in.u64(field.message_offset);
      in.u64(field.send_request);
      in.u64(field.receive_request);
      fragment.data_length = in.remaining();
      break;
    case Type::ack:
      in.skip(6);
      in.u64(field.send_request);
      in.u64(field.receive_request);
      fragment.message_offset = in.u64(field.message_offset);
      if (in.remaining() >= 8) in.u64(field.wanted);
      break;
    default: break;  // the rest differ between releases
  }
  if (in.overran()) fragment.defect = "it is shorter than its ob1 header";
}

}  // namespace

Fragment decode(Payload bytes, Header header, FieldTree* tree) {
  Cursor in(bytes, ByteOrder::little, tree);
  Fragment fragment;
  if (header == Header::sequenced) fragment.seq = in.u32(field.seq);
  fragment.tag = in.u8(field.tag);
  if (!name_of(kTypeNames, fragment.tag).empty()) fragment.type = Type{fragment.tag};
  in.derived(field.type, in.offset() - 1, static_cast<std::uint8_t>(fragment.type));
  in.skip(1);  // flags that nothing reads, and that some senders leave uninitialised
  fragment.size = in.u16(field.size);

  if (fragment.tag < kFirstTag) {
    fragment.defect = "its tag belongs to no layer";
  } else if (fragment.size > in.remaining()) {
    fragment.defect = "it passes the end of the segment";
  } else if (fragment.skip()) {
    if (fragment.size < in.remaining())
      fragment.defect = "it is a skip marker that stops short of the segment's end";
  } else {
    Cursor payload(bytes.first(in.offset() + fragment.size), ByteOrder::little, tree);
    payload.seek(in.offset());
    if (fragment.type != Type::other) read_ob1(payload, fragment);
    payload.take(payload.remaining(), field.data);
  }
  return fragment;
}

}  // namespace fabscope::scif
