#pragma once

namespace fabscope::wireshark {

/// Statistics > fabscope, or `-z fabscope,tree`: fabdump's summary of the whole capture.
void register_statistics();

}  // namespace fabscope::wireshark
