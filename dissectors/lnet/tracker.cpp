#include "dissectors/lnet/tracker.h"

namespace fabscope::lnet {

PeerLink& LnetTracker::open(Flow& forward, Flow& backward) {
  return links_.try_emplace(forward.id, out_, forward, backward).first->second;
}

void LnetTracker::close(const PeerLink& link) { links_.erase(links_.find(link.id_)); }

void LnetTracker::report(Report& report) const {
  for (const auto& [id, link] : links_) {
    for (const PendingRequests& requests : link.requests_) requests.report(report);
  }
}

std::unique_ptr<Tracker> make_tracker(const TrackerSetup& setup) {
  return std::make_unique<LnetTracker>(setup);
}

}  // namespace fabscope::lnet
