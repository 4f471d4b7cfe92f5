#pragma once

namespace fabscope::wireshark {

/// The entries under Conversation Filter and Colorize Conversation.
void register_conversation_filters();

}  // namespace fabscope::wireshark
