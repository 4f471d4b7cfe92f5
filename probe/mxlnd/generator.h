#pragma once

#include "probe/base/generator.h"

namespace fabscope::probe {

const Generator& mxlnd_generator();

}  // namespace fabscope::probe
