#pragma once

#include "dissectors/core/protocol.h"

namespace fabscope::rxd {

const Protocol& protocol();

}  // namespace fabscope::rxd
