#pragma once

#include "dissectors/wireshark/session.h"

/// How frames reach the plugin: heuristics, Decode As, and a postdissector for the rest.
namespace fabscope::wireshark {

/// Fires once a frame, with no data.
inline constexpr const char* kTap = "fabscope";

void register_hooks();
void attach_hooks();

/// Null until the open file's first frame.
Session* current_session();

}  // namespace fabscope::wireshark
