#pragma once

#include "dissectors/core/protocol.h"

namespace fabscope::mxlnd {

const Protocol& protocol();

}  // namespace fabscope::mxlnd
