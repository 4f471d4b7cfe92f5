#pragma once

#include "dissectors/core/model/message.h"
#include "dissectors/scif/wire.h"

namespace fabscope::scif {

/// What the ob1 header says, such as "from rank 1 tag 7 comm 0 seq 3, 90 bytes".
std::string contents(const Fragment& fragment);
void summarize_message(const Message& message, Text& line);

}  // namespace fabscope::scif
