#include "dissectors/core/model/wait.h"

#include <fmt/core.h>

#include "dissectors/core/base/text.h"

namespace fabscope {

std::string Wait::sentence(Time now) const {
  return fmt::format("{} {} {} for {} {} (packet {}{}{})", waiter.name, ended ? "waited" : "has waited",
                     duration_text(duration(now)), holder.name, reason, since.id.record(),
                     detail.empty() ? "" : ", ", detail);
}

}  // namespace fabscope
