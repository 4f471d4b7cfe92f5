#include "dissectors/rxd/summarize.h"

#include "dissectors/rxd/decode.h"
#include "dissectors/rxd/fields.h"

namespace fabscope::rxd {
namespace {

void write_operation(const Packet& packet, Text& line) {
  if (packet.type == Type::tagged) line << " tag " << Hex{packet.tag};
  if ((packet.flags & kRemoteCqData) != 0) line << " cq_data " << Hex{packet.cq_data};
  if (is_atomic(packet.type)) {
    line << ' ' << name_of(kAtomicOpNames, packet.atomic_op) << ' '
         << name_of(kDatatypeNames, packet.datatype);
  }
  if (!is_message(packet.type)) {
    line << " addr " << Hex{packet.region.address} << " key " << Hex{packet.region.key};
    if (packet.regions > 1) line << " (1 of " << packet.regions << " regions)";
  }
  line << " size " << packet.size;
  if (packet.segments > 1 && !is_atomic(packet.type)) line << " in " << packet.segments << " packets";
}

void write_headers(const Packet& packet, Layout layout, Text& line) {
  switch (packet.type) {
    case Type::rts:
      line << " v" << packet.version << " id " << packet.rts_id;
      if (const auto source = decode_source(packet.payload, layout.verbs ? Family::gid_qp : Family::ipv4)) {
        line << " reply to " << source->text();
      }
      return;
    case Type::cts:
      line << " v" << packet.version << " id " << packet.cts_id << " for " << packet.rts_id;
      return;
    case Type::ack: return;
    case Type::data:
    case Type::data_read:
      line << " segment " << packet.segment << " length " << packet.payload.length;
      return;
    case Type::legacy:
      line << ' ' << name_of(kLegacyTypeNames, packet.legacy_type) << " message " << Hex{packet.seq}
           << " segment " << packet.segment << " length " << packet.payload.length
           << " (libfabric 1.6 or older)";
      return;
    default: write_operation(packet, line);
  }
}

void write_tracked(const Message& message, Text& line) {
  for (const Reading& reading : message.readings) {
    const Field* which = reading.field;
    if (which == &field.in_flight) line << ", in flight " << reading.value;
    if (which == &field.window) line << '/' << reading.value;
    if (which == &field.resend) line << ", resend " << reading.value;
    if (which == &field.skipped) line << ", " << reading.value << " not seen before it";
    if (which == &field.round_trip) line << ", rtt " << Duration(reading.value);
    if (which == &field.latency && message.reading(field.round_trip) != reading.value) {
      line << ", done in " << Duration(reading.value);
    }
  }
}

}  // namespace

void summarize_message(const Message& message, Text& line) {
  const auto layout = message.context.as<Layout>();
  const Packet packet = decode(message.data, layout);
  if (packet.defect != nullptr) {
    line << " length " << message.data.length << ": " << std::string_view(packet.defect);
    return;
  }
  if (packet.type == Type::ack) line << ' ' << packet.seq;
  if (is_sequenced(packet.type)) line << " seq " << packet.seq;
  if (packet.headers_cut) {
    line << " [|rxd]";
  } else {
    write_headers(packet, layout, line);
  }
  write_tracked(message, line);
}

}  // namespace fabscope::rxd
