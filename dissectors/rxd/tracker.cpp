#include "dissectors/rxd/tracker.h"

#include "dissectors/rxd/recogniser.h"
namespace fabscope::rxd {
struct T : Tracker {
  void report(Report&) const override {}
};
std::unique_ptr<Tracker> make_tracker(const TrackerSetup&) { return std::make_unique<T>(); }
}  // namespace fabscope::rxd
