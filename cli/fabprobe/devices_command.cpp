#include "cli/common/json.h"
#include "cli/fabprobe/commands.h"
#include "probe/devices.h"

namespace fabscope::cli {
namespace {

/// The objects borrow their keys from the table.
Value::List objects_of(const Table& table) {
  Value::List objects;
  for (const Value::List& row : table.rows) {
    Value::Object object;
    for (std::size_t column = 0; column < row.size(); ++column)
      object.push_back({table.columns[column], row[column]});
    objects.emplace_back(std::move(object));
  }
  return objects;
}

}  // namespace

Result<> devices_command(const ProbeOptions& options, Output& output) {
  const auto found = probe::take_inventory();
  if (!found) return tl::make_unexpected(found.error());
  if (options.json) {
    output.text() << to_json(Value::Object{{"interfaces", objects_of(found->interfaces)},
                                           {"providers", objects_of(found->providers)},
                                           {"rights", objects_of(found->rights)}})
                  << '\n';
    return {};
  }
  for (const Table* table : {&found->interfaces, &found->providers, &found->rights}) {
    if (table != &found->interfaces) output.text() << '\n';
    output.text() << output.screen().paint(Style::bold, table->title) << '\n';
    print_table(*table, output);
  }
  return {};
}

}  // namespace fabscope::cli
