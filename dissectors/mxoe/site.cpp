#include "dissectors/mxoe/site.h"

#include <fmt/core.h>

#include "dissectors/mxoe/inbox.h"

namespace fabscope::mxoe {

Shared::Shared(Publisher& publisher, const Settings& settings)
    : out(publisher),
      stuck_resends(settings.get(threshold.stuck_resends)),
      late_receive(settings.milliseconds(threshold.late_ms)),
      hosts(publisher),
      store(publisher) {}

Shared::~Shared() = default;

std::string Site::build_conflict() const {
  const BuildSigns own = shared.hosts.signs(src.low);
  const BuildSigns peer = shared.hosts.signs(dst.low);
  if (!own.conflicts_with(peer)) return {};
  return fmt::format("{} has {} and {} has {}", flow.src.host, own.text(), flow.dst.host, peer.text());
}

}  // namespace fabscope::mxoe
