#pragma once

#include "dissectors/core/protocol.h"

namespace fabscope::oob {

const Protocol& protocol();

}  // namespace fabscope::oob
