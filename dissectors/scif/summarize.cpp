#include "dissectors/scif/summarize.h"

#include "dissectors/scif/decode.h"
#include "dissectors/scif/fields.h"

namespace fabscope::scif {

std::string contents(const Fragment& fragment) {
  Text text;
  if (const auto& envelope = fragment.envelope) {
    text << "from rank " << envelope->source << " tag " << envelope->tag << " comm " << envelope->communicator
         << " seq " << envelope->seq;
  } else if (fragment.message_offset) {
    text << "for message offset " << *fragment.message_offset;
  } else {
    text << "ring tag " << Hex{fragment.tag} << ", " << counted(fragment.size, "byte");
  }
  if (fragment.data_length) text << ", " << counted(*fragment.data_length, "byte");
  if (fragment.message_length) text << " of " << *fragment.message_length;
  return text.str();
}

void summarize_message(const Message& message, Text& line) {
  const auto header = message.context.as<Header>();
  const Fragment fragment = decode(message.data, header);
  line << ' ' << contents(fragment) << ", pending at " << message.reading(field.offset).value_or(0);
  if (header == Header::sequenced) line << ", ring seq " << fragment.seq;
}

}  // namespace fabscope::scif
