#pragma once

#include "dissectors/core/message.h"

namespace fabscope::mxoe {

void summarize_message(const Message& message, Text& line);

}  // namespace fabscope::mxoe
