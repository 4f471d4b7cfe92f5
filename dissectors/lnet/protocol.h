#pragma once

#include "dissectors/core/protocol.h"

namespace fabscope::lnet {

const Protocol& protocol();

}  // namespace fabscope::lnet
