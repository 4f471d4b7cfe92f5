#include "dissectors/mxlnd/tracker.h"

#include "dissectors/mxlnd/channel_reader.h"
#include "dissectors/mxlnd/decode.h"

namespace fabscope::mxlnd {
namespace {

class LndTracker final : public Tracker, private mxoe::ChannelSubscriber {
 public:
  explicit LndTracker(const TrackerSetup& setup) : state_(setup.out, setup.settings), peers_(state_) {}

  void connect(const Trackers& trackers) override {
    trackers.get<mxoe::ChannelSource>().subscribe(*this);
    state_.lnet = &trackers.get<lnet::LnetTracker>();
  }

  void finish() override {
    for (PeerPair* pair : peers_.in_order()) pair->finish();
  }

  void report(Report& report) const override {
    // A file ends with its last packet, so a sender that blocked there has not yet waited and raises no
    // finding.
    std::string first_blocked;
    std::uint64_t blocked = 0;
    for (const PeerPair* pair : peers_.in_order()) {
      pair->report(report);
      if (std::string clause = pair->blocked_text(); !clause.empty() && blocked++ == 0)
        first_blocked = std::move(clause);
    }
    if (blocked > 1) first_blocked += " (and " + counted(blocked - 1, "more sender") + ")";
    if (blocked > 0) report.status(std::move(first_blocked));
    state_.nodes.report(report);
  }

 private:
  /// Other applications use the same match bits for other purposes, so the key or the magic must be there
  /// too.
  std::unique_ptr<mxoe::MxChannelReader> claim(const Channel& channel, const mxoe::Packet& packet) override {
    const bool ours = packet.type == mxoe::Type::connect ? packet.key == kMagic
                                                         : looks_like_mxlnd(packet.match, packet.payload);
    return ours ? std::make_unique<LndChannelReader>(state_, peers_, channel) : nullptr;
  }

  TrackerState state_;
  PeerTable peers_;
};

}  // namespace

std::unique_ptr<Tracker> make_tracker(const TrackerSetup& setup) {
  return std::make_unique<LndTracker>(setup);
}

}  // namespace fabscope::mxlnd
