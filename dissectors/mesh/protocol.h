#pragma once

#include "dissectors/core/model/protocol.h"

namespace fabscope::mesh {

const Protocol& protocol();

}  // namespace fabscope::mesh
