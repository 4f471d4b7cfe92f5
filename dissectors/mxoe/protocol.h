#pragma once

#include "dissectors/core/protocol.h"

namespace fabscope::mxoe {

const Protocol& protocol();

}  // namespace fabscope::mxoe
