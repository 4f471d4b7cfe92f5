#pragma once

#include "dissectors/core/base/text.h"
#include "dissectors/ob1/wire.h"

namespace fabscope::ob1 {

/// Appends text such as "from rank 1 tag 7 comm 0 seq 3, 90 bytes". Returns false, and appends nothing, for a
/// type of which no field is decoded.
bool summarize_header(const Header& header, Text& line);

}  // namespace fabscope::ob1
