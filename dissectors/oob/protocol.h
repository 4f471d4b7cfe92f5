#pragma once

#include "dissectors/core/model/protocol.h"

namespace fabscope::oob {

const Protocol& protocol();

}  // namespace fabscope::oob
