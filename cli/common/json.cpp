#include "cli/common/json.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace fabscope::cli {
namespace {

using Json = nlohmann::ordered_json;

struct Convert {
  Json operator()(std::monostate) const { return nullptr; }
  Json operator()(Duration duration) const { return to_seconds(duration); }
  Json operator()(Hex opaque) const { return fmt::format("{:#x}", opaque.value); }
  Json operator()(const Value::List& list) const {
    Json array = Json::array();
    for (const Value& item : list) array.push_back(std::visit(*this, item.data));
    return array;
  }
  Json operator()(const Value::Object& figures) const {
    Json object = Json::object();
    for (const Figure& item : figures) object[std::string(item.key)] = std::visit(*this, item.value.data);
    return object;
  }
  template <typename Plain>
  Json operator()(const Plain& plain) const {
    return plain;
  }
};

}  // namespace

std::string to_json(const Value& value) {
  return std::visit(Convert{}, value.data).dump(-1, ' ', true, Json::error_handler_t::replace);
}

}  // namespace fabscope::cli
