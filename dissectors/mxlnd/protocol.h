#pragma once

#include "dissectors/core/model/protocol.h"

namespace fabscope::mxlnd {

const Protocol& protocol();

}  // namespace fabscope::mxlnd
