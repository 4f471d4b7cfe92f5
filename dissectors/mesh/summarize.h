#pragma once

#include "dissectors/core/message.h"

namespace fabscope::mesh {

void summarize_message(const Message& message, Text& line);

}  // namespace fabscope::mesh
