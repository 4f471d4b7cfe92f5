#pragma once

#include "dissectors/core/model/field_tree.h"
#include "dissectors/mxoe/wire.h"

namespace fabscope::mxoe {

/// `frame` is what follows the ethertype, and may end in padding. Never fails: a packet that breaks a rule
/// has a `defect`, and keeps what was read. Only captured fields are checked. Padding is not, as it holds
/// stale memory.
Packet decode(Payload frame, Layout layout = {}, FieldTree* tree = nullptr);

}  // namespace fabscope::mxoe
