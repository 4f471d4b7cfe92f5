#pragma once

#include "dissectors/core/model/cursor.h"
#include "dissectors/oob/wire.h"

namespace fabscope::oob {

/// Reads the header, and for A36 also the RML header behind it. Only what was captured is judged.
Header read_header(Cursor& in, Layout layout);

inline Header header_at(Bytes bytes, Layout layout) {
  Cursor in({bytes, kLongestPayload}, ByteOrder::big);
  return read_header(in, layout);
}

}  // namespace fabscope::oob
