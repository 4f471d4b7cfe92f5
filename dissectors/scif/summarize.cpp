#include "dissectors/scif/summarize.h"

#include "dissectors/ob1/summarize.h"
#include "dissectors/scif/decode.h"
#include "dissectors/scif/fields.h"

namespace fabscope::scif {

std::string contents(const Fragment& fragment) {
  Text text;
  if (!ob1::summarize_header(fragment.ob1, text)) {
    text << "ring tag " << Hex{fragment.tag} << ", " << counted(fragment.size, "byte");
  }
  return text.str();
}

void summarize_message(const Message& message, Text& line) {
  const auto header = message.context.as<Header>();
  const Fragment fragment = decode(message.data, header);
  line << ' ' << contents(fragment) << ", pending at " << message.reading(field.offset).value_or(0);
  if (header == Header::sequenced) line << ", ring seq " << fragment.seq;
}

}  // namespace fabscope::scif
