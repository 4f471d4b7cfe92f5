#pragma once

#include "dissectors/core/protocol.h"

namespace fabscope::mesh {

const Protocol& protocol();

}  // namespace fabscope::mesh
