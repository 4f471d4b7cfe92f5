#include "dissectors/mxlnd/summarize.h"

#include "dissectors/lnet/summarize.h"
#include "dissectors/mxlnd/decode.h"
#include "dissectors/mxlnd/fields.h"

namespace fabscope::mxlnd {
namespace {

void write_refusal(std::uint8_t error, Text& line) {
  const std::string_view name = name_of(kErrorNames, error);
  line << " refused: ";
  if (name.empty()) {
    line << "error " << error;
  } else {
    line << name;
  }
}

void write_body(const Packet& packet, Text& line) {
  const Type type = packet.match.type;
  if (packet.refusal() != 0) return write_refusal(packet.refusal(), line);
  if (is_handshake(type)) {
    line << " v" << packet.version << " depth " << packet.queue_depth << " eager size " << packet.eager_size
         << " incarnation " << packet.src_stamp;
  }
  if (is_bulk(type)) line << " size " << packet.payload.length;
  if (type == Type::put_ack) line << " data cookie " << Hex{packet.data_cookie};
  if (has_lnet_header(type)) {
    lnet::summarize_header(packet.lnet, packet.payload, line);
    if (packet.lnet.src != packet.src) line << " from " << packet.lnet.src.text();
    if (packet.lnet.dst != packet.dst) line << " for " << packet.lnet.dst.text();
  }
}

void write_tracked(const Message& message, Text& line) {
  for (const Reading& reading : message.readings) {
    const Field* which = reading.field;
    if (which == &field.credits) line << ", credits " << reading.value;
    if (which == &field.depth && !reading.of_reverse_flow) line << '/' << reading.value;
    if (which == &field.relative_credits) line << ", credits " << reading.value << " (relative)";
    if (which == &field.blocked) line << ", blocked";
    if (which == &field.blocked_for) line << ", unblocks after " << Duration(reading.value);
    if (which == &field.latency) line << ", done in " << Duration(reading.value);
  }
}

}  // namespace

void summarize_message(const Message& message, Text& line) {
  const Packet packet = decode(message.context.as<Envelope>().match, message.data);
  if (packet.defect != nullptr) {
    line << " length " << message.data.length << ": " << std::string_view(packet.defect);
    return;
  }
  const Type type = packet.match.type;
  if (type >= Type::put_req && type <= Type::get_data) line << " cookie " << Hex{packet.match.cookie};
  if (packet.captured == Captured::all) {
    write_body(packet, line);
  } else {
    line << " [|mxlnd]";
  }
  if (packet.checksum == Checksum::bad) line << " [bad checksum]";
  if (packet.credits > 0) line << (type == Type::noop ? " returns " : ", returns ") << packet.credits;
  write_tracked(message, line);
}

}  // namespace fabscope::mxlnd
