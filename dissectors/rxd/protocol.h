#pragma once

#include "dissectors/core/model/protocol.h"

namespace fabscope::rxd {

const Protocol& protocol();

}  // namespace fabscope::rxd
