#include "dissectors/mxlnd/tracker.h"

#include "dissectors/mxlnd/decode.h"
#include "dissectors/mxlnd/rider.h"
#include "dissectors/mxoe/tracker.h"

namespace fabscope::mxlnd {
namespace {

class LndTracker final : public Tracker, private mxoe::UpperLayer {
 public:
  explicit LndTracker(const TrackerSetup& setup) : shared_(setup.out, setup.settings), peerings_(shared_) {
    mxoe::carry(*setup.below, *this);
  }

  void finish() override {
    for (Peering* peering : peerings_.in_order()) peering->finish();
  }

  void report(Report& report) const override {
    // A file ends with its last packet, so a hang that began there has no length, and is no finding.
    std::string first_blocked;
    std::uint64_t blocked = 0;
    for (const Peering* peering : peerings_.in_order()) {
      peering->report(report);
      if (std::string clause = peering->status(); !clause.empty() && blocked++ == 0)
        first_blocked = std::move(clause);
    }
    if (blocked > 1) first_blocked += " (and " + counted(blocked - 1, "more sender") + ")";
    if (blocked > 0) report.status(std::move(first_blocked));
    shared_.nodes.report(report);
  }

 private:
  /// Other applications use the same match bits for their own ends, so those alone prove nothing.
  std::unique_ptr<mxoe::Rider> claim(const mxoe::Link& link, const mxoe::Packet& packet) override {
    const bool ours = packet.type == mxoe::Type::connect ? packet.key == kMagic
                                                         : looks_like_mxlnd(packet.match, packet.payload);
    return ours ? std::make_unique<Rider>(shared_, peerings_, link) : nullptr;
  }

  Shared shared_;
  Peerings peerings_;
};

}  // namespace

std::unique_ptr<Tracker> make_tracker(const TrackerSetup& setup) {
  return std::make_unique<LndTracker>(setup);
}

}  // namespace fabscope::mxlnd
