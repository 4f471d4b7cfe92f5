#include "dissectors/core/model/message.h"

#include "dissectors/core/model/protocol.h"

namespace fabscope {

std::string_view Message::type_name() const {
  const std::string_view name = name_of(protocol->types, type);
  return name.empty() ? "UNKNOWN" : name;
}

void describe(const Message& message, FieldTree& tree) {
  message.protocol->describe(message, tree);
  for (const Reading& reading : message.readings) {
    tree.add_generated(*reading.field, static_cast<std::uint64_t>(reading.value));
  }
}

void summarize(const Message& message, Text& line) {
  line << message.type_name();
  message.protocol->summarize(message, line);
  if (message.marks.malformed) line << " [malformed]";
}

}  // namespace fabscope
