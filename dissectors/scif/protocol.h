#pragma once

#include "dissectors/core/model/protocol.h"

namespace fabscope::scif {

const Protocol& protocol();

}  // namespace fabscope::scif
