#pragma once

#include <string>

#include "dissectors/core/base/result.h"

namespace fabscope::capture {

/// Gives up every capability, for good; call it once the device is open and before any thread starts.
///
/// Root also becomes `user`. If that is empty it becomes whoever ran sudo, or else `nobody`, unless it
/// `creates_files` later on, which another user might not be allowed to.
Result<> drop_privileges(const std::string& user, bool creates_files);

}  // namespace fabscope::capture
