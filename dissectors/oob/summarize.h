#pragma once

#include "dissectors/core/model/message.h"

namespace fabscope::oob {

void summarize_message(const Message& message, Text& line);

/// The first line of a help text that is not a rule of dashes.
std::string_view first_sentence(std::string_view help_text);
/// "exit code 3" or "signal 9".
std::string wait_status_text(std::int32_t wait_status);

}  // namespace fabscope::oob
