#pragma once

namespace fabscope::probe {

// Each gives up Linux capabilities for good. Call them before any thread starts. Both may fail().

/// Keeps CAP_NET_RAW, if the process has it, and nothing else.
void keep_only_net_raw();
void drop_capabilities();

}  // namespace fabscope::probe
