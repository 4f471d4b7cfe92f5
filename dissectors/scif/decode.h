#pragma once

#include "dissectors/core/base/bytes.h"
#include "dissectors/core/model/field_tree.h"
#include "dissectors/scif/wire.h"

namespace fabscope::scif {

/// The fragment at the start of `bytes`. One that breaks a rule has a `defect`.
Fragment decode(Payload bytes, Header header, FieldTree* tree = nullptr);

}  // namespace fabscope::scif
