#include "dissectors/mxoe/summarize.h"

#include "dissectors/mxoe/decode.h"
#include "dissectors/mxoe/fields.h"

namespace fabscope::mxoe {
namespace {

void write_number(std::string_view label, std::uint16_t number, Text& line) {
  line << label << Numbers::wrap(number);
  if (generation_of(number) != 0) line << " (generation " << generation_of(number) << ')';
}

void write_window(const Packet& packet, Text& line) {
  line << " window " << packet.window.id << '.' << packet.window.use;
}

void write_connect(const Packet& packet, Text& line) {
  if (packet.is_reply) {
    line << " reply session " << Hex{packet.reply_session};
  } else {
    line << " request session " << Hex{packet.session} << " key " << Hex{packet.key};
  }
  write_number(" expects seq ", packet.ack, line);
  if (packet.attempt > 0) line << " attempt " << packet.attempt;
  if (packet.status == kWrongKey) {
    line << ": wrong key";
  } else if (packet.status != 0) {
    line << ": status " << packet.status;
  }
}

void write_sequenced(const Packet& packet, Text& line) {
  write_number(" seq ", packet.seq, line);
  write_number(" ack ", packet.ack, line);
  if (is_message(packet.type)) line << " match " << Hex{packet.match};
  line << " length " << packet.length;
  if (packet.type == Type::rndv || packet.type == Type::notify) {
    write_window(packet, line);
  } else if (packet.payload.length < packet.length) {
    line << " fragment " << packet.fragment;
  }
}

void write_headers(const Packet& packet, Text& line) {
  if (is_sequenced(packet.type)) return write_sequenced(packet, line);
  const std::string_view reason = name_of(kNackNames, static_cast<std::uint8_t>(packet.nack));
  switch (packet.type) {
    case Type::connect: return write_connect(packet, line);
    case Type::truc:
      if (packet.truc_type != kLiback) {
        line << " type " << Hex{packet.truc_type};
        return;
      }
      write_number(" ack ", packet.ack, line);
      if (packet.session == kNoSession) line << " to no session";
      return;
    case Type::pull:
      write_window(packet, line);
      line << " handle " << Hex{packet.handle} << " from frame " << packet.frame_index << ", "
           << packet.block_length << " of " << packet.length << " bytes";
      return;
    case Type::pull_reply:
      line << " handle " << Hex{packet.handle} << " offset " << packet.offset << " length "
           << packet.payload.length;
      return;
    case Type::nack_lib: line << ' ' << reason; return write_number(" for seq ", packet.seq, line);
    case Type::nack_mcp: line << ' ' << reason << " for handle " << Hex{packet.handle}; return;
    case Type::host_query: return;
    case Type::host_reply: {
      const std::string_view name = as_text(packet.payload.captured);
      line << ' ' << Escaped{name.substr(0, name.find('\0'))};
      return;
    }
    default:
      if (packet.payload.length > 0) line << " length " << packet.payload.length;
      if (packet.magic != 0) line << " discovery, serial " << Hex{packet.magic};
  }
}

void write_tracked(const Message& message, Text& line) {
  for (const Reading& reading : message.readings) {
    const Field* which = reading.field;
    if (which == &field.in_flight && !reading.of_reverse_flow) line << ", in flight " << reading.value;
    if (which == &field.resend) line << ", resend " << reading.value;
    if (which == &field.skipped) line << ", " << reading.value << " not seen before it";
    if (which == &field.old_session) line << ", to an old session";
    if (which == &field.completes) line << ", completes " << reading.value << " bytes";
    if (which == &field.round_trip) line << ", rtt " << Duration(reading.value);
    if (which == &field.latency) line << ", done in " << Duration(reading.value);
  }
}

}  // namespace

void summarize_message(const Message& message, Text& line) {
  const Packet packet = decode(message.data, message.context.as<Layout>());
  if (packet.defect != nullptr) {
    line << " length " << message.data.length << ": " << std::string_view(packet.defect);
  } else if (packet.headers_cut) {
    line << " [|mxoe]";
  } else {
    write_headers(packet, line);
    write_tracked(message, line);
  }
}

}  // namespace fabscope::mxoe
