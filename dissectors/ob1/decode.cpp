#include "dissectors/ob1/decode.h"

namespace fabscope::ob1 {
namespace {

Envelope read_envelope(Cursor& in, const Fields& field) {
  return {in.u16(field.communicator), in.i32(field.source), in.i32(field.mpi_tag), in.u16(field.mpi_seq)};
}

}  // namespace

Header decode(Cursor& in, Type type, const Fields& field) {
  Header header{type};
  if (in.u8() != static_cast<std::uint8_t>(type))
    header.defect = "its tag differs from the ob1 type in its payload";
  if ((in.u8(field.ob1_flags) & kNetworkOrderFlag) != 0) in.set_order(ByteOrder::big);
  switch (type) {
    case Type::match:
      header.envelope = read_envelope(in, field);
      header.data_length = in.remaining();
      break;
    case Type::rndv:
      header.envelope = read_envelope(in, field);
      in.skip(2);
      header.message_length = in.u64(field.message_length);
      in.u64(field.send_request);
      header.data_length = in.remaining();
      break;
    case Type::rget: header.envelope = read_envelope(in, field); break;
    case Type::frag:
      in.skip(6);
      header.message_offset = in.u64(field.message_offset);
      in.u64(field.send_request);
      in.u64(field.receive_request);
      header.data_length = in.remaining();
      break;
    case Type::ack:
      in.skip(6);
      in.u64(field.send_request);
      in.u64(field.receive_request);
      header.message_offset = in.u64(field.message_offset);
      if (in.remaining() >= 8) in.u64(field.wanted);
      break;
    default: break;  // the rest differ between releases
  }
  if (in.overran()) header.defect = "it is shorter than its ob1 header";
  return header;
}

}  // namespace fabscope::ob1
