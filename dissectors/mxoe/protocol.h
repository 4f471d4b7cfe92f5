#pragma once

#include "dissectors/core/model/protocol.h"

namespace fabscope::mxoe {

const Protocol& protocol();

}  // namespace fabscope::mxoe
