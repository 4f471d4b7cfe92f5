#include "cli/common/json.h"

#include "cli/common/json_writer.h"

namespace fabscope::cli {

std::string to_json(const Value& value) {
  Text text;
  JsonWriter(text).value(value);
  return text.str();
}

}  // namespace fabscope::cli
