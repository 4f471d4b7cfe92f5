#pragma once

#include "dissectors/core/message.h"

namespace fabscope::mxlnd {

void summarize_message(const Message& message, Text& line);

}  // namespace fabscope::mxlnd
