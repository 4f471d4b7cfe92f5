#pragma once

#include "probe/base/generator.h"

namespace fabscope::probe {

const Generator& mesh_generator();

}  // namespace fabscope::probe
