#pragma once

#include "dissectors/core/model/field_tree.h"
#include "dissectors/mesh/wire.h"

namespace fabscope::mesh {

struct Decoded {
  Type type{};
  Body body;
  const char* defect = nullptr;  ///< the first rule that it breaks; only captured fields are judged
  bool closes_link = false;      ///< a member closes the link over this defect, rather than drop the frame
  bool headers_cut = false;  ///< the capture lacks some fixed field; a cut text or payload is only shorter
};

/// Never fails. `frame` is one frame, as measure_frame() delimits it.
Decoded decode(Payload frame, Layout layout = {}, FieldTree* tree = nullptr);

/// One of a Beat's `outcomes`.
Outcome decode_outcome(Bytes outcomes, std::size_t index);

}  // namespace fabscope::mesh
