#pragma once

#include <functional>
#include <string>

#include "dissectors/core/base/result.h"

namespace fabscope::capture {

/// Gives up every capability, for good; call it once the device is open and before any thread starts.
///
/// Root also becomes `user`. If that is empty it becomes whoever ran sudo. Without sudo it becomes `nobody`,
/// unless it `creates_files` later on.
Result<> drop_privileges(const std::string& user, bool creates_files);

/// Under sudo, runs `create` as the caller, who then owns the file. If that fails, or there is no sudo, it
/// runs as the present user.
Result<> create_for_caller(const std::function<Result<>()>& create);

}  // namespace fabscope::capture
