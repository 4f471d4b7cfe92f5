#pragma once

#include "dissectors/core/protocol.h"

namespace fabscope::scif {

const Protocol& protocol();

}  // namespace fabscope::scif
