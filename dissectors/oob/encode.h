#pragma once

#include "dissectors/core/base/byte_writer.h"

namespace fabscope::oob {

/// A PROBE in all four layouts at once. A listener waits for a whole header and does nothing else meanwhile,
/// so these 568 bytes must go out in one write.
Buffer encode_probe();

}  // namespace fabscope::oob
