#pragma once

#include "dissectors/core/model/protocol.h"

namespace fabscope::lnet {

const Protocol& protocol();

}  // namespace fabscope::lnet
