#pragma once

#include "dissectors/core/base/bytes.h"
#include "dissectors/core/model/field_tree.h"
#include "dissectors/oob/wire.h"

namespace fabscope::oob {

/// Never fails: a message that breaks a rule has a `defect`, and keeps what was read.
Decoded decode(Payload message, Dialect dialect, FieldTree* tree = nullptr);

}  // namespace fabscope::oob
