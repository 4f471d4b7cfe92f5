#include "cli/common/layout.h"

#include <algorithm>

#include "dissectors/core/base/utf8.h"

namespace fabscope::cli {
namespace {

constexpr std::size_t kGutter = 2;
constexpr std::size_t kNarrowestText = 12;

struct Column {
  Lines cells;
  std::size_t width = 0;
  bool numeric = false;
};

Column column_of(const Table& table, std::size_t index) {
  Column column{{escaped(table.columns[index])}};
  for (const Value::List& row : table.rows) {
    column.cells.push_back(index < row.size() ? row[index].text() : "");
    column.numeric |= index < row.size() && row[index].number().has_value();
  }
  for (const std::string& cell : column.cells) column.width = std::max(column.width, display_width(cell));
  return column;
}

}  // namespace

Lines wrap(std::string_view text, std::size_t columns, std::size_t indent) {
  const std::size_t room = std::max(columns, indent + kNarrowestText) - indent;
  Lines lines;
  while (!text.empty()) {
    std::size_t end = fit_width(text, room).size();
    if (const std::size_t space = text.rfind(' ', end);
        end < text.size() && space != std::string_view::npos) {
      end = space;
    }
    lines.push_back(std::string(indent, ' ').append(text.substr(0, end)));
    text.remove_prefix(std::min(text.find_first_not_of(' ', end), text.size()));
  }
  return lines;
}

Lines lay_out(const Table& table, std::size_t columns) {
  Lines lines(table.rows.size() + 1);
  std::size_t used = 0;
  for (std::size_t index = 0; index < table.columns.size(); ++index) {
    Column column = column_of(table, index);
    used += kGutter;
    if (used + column.width > columns) {
      if (column.numeric || used + kNarrowestText > columns) break;
      column.width = columns - used;
    }
    used += column.width;
    for (std::size_t row = 0; row < lines.size(); ++row) {
      std::string& cell = column.cells[row];
      if (display_width(cell) > column.width) cell = std::string(fit_width(cell, column.width - 3)) + "...";
      const std::string padding(column.width - display_width(cell), ' ');
      lines[row].append(kGutter, ' ').append(column.numeric ? padding + cell : cell + padding);
    }
  }
  for (std::string& line : lines) line.erase(line.find_last_not_of(' ') + 1);
  return lines;
}

}  // namespace fabscope::cli
