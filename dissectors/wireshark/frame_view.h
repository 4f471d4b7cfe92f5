#pragma once

#include "dissectors/wireshark/session.h"

namespace fabscope::wireshark {

/// Puts a frame's messages, findings and links into the tree and the columns, and hands payloads over to
/// Wireshark's own dissectors. `tree` may be null.
void show_frame(Session& session, Dissection& dissection, packet_info* pinfo, proto_tree* tree);

}  // namespace fabscope::wireshark
