#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "dissectors/core/model/value.h"

namespace fabscope::cli {

using Lines = std::vector<std::string>;

/// Breaks `text` at spaces to fit `columns`, each line behind `indent` spaces.
Lines wrap(std::string_view text, std::size_t columns, std::size_t indent = 0);

/// The headings, then a line for each row, with numbers to the right. Columns that do not fit are left out
/// from the last, and a last column of text is cut.
Lines lay_out(const Table& table, std::size_t columns);

}  // namespace fabscope::cli
