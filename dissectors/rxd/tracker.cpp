#include "dissectors/rxd/tracker.h"

#include <array>

#include "dissectors/core/model/cursor.h"
#include "dissectors/core/model/settings.h"
#include "dissectors/rxd/conversation.h"
#include "dissectors/rxd/decode.h"
#include "dissectors/rxd/findings.h"
#include "dissectors/rxd/recogniser.h"

namespace fabscope::rxd {
namespace {

// The analyzer prefetches all of it for each packet.
static_assert(sizeof(EndpointPair) + sizeof(Conversation) <= 11 * kCacheLine);

class RxdTracker final : public Tracker {
 public:
  explicit RxdTracker(const TrackerSetup& setup)
      : state_{setup.out, setup.settings.milliseconds(threshold.stall_ms),
               setup.settings.milliseconds(threshold.dead_ms), setup.settings.get(threshold.storm_percent),
               setup.settings.get(threshold.storm_resends)},
        recogniser_(setup.out),
        conversations_(setup.out, limit.conversations) {}

  // Steady traffic is tracked in this one function. What is rare is marked noinline, and so stays out of it.
  [[gnu::flatten]] bool on_datagram(const Datagram& datagram, bool forced) override {
    Conversation* conversation = conversations_.find(datagram);
    if (conversation == nullptr) conversation = forced ? &force(datagram) : confirm(datagram);
    if (conversation == nullptr) return false;
    conversation->on_datagram(datagram);
    return true;
  }

  const FlowIndex* flow_index() const override { return &conversations_; }

  void on_unreachable(const Unreachable& error) override {
    if (Conversation* conversation = conversations_.find(EndpointPair::of(error.src, error.dst))) {
      conversation->on_unreachable(error);
    }
  }

  void finish() override {
    for (Conversation* conversation : conversations_.in_order()) conversation->finish();
  }

  void report(Report& report) const override {
    for (const Conversation* conversation : conversations_.in_order()) conversation->report(report);
  }

 private:
  Conversation& open(const EndpointPair& key, const Datagram& first, bool legacy) {
    return conversations_.insert(
        key, [](Conversation& evicted) { evicted.retire(); }, state_, first, legacy);
  }

  [[gnu::noinline]] Conversation& force(const Datagram& datagram) {
    const bool legacy = decode(datagram.payload).defect != nullptr &&
                        decode(datagram.payload, {.legacy = true}).defect == nullptr;
    return open(EndpointPair::of(datagram.src, datagram.dst), datagram, legacy);
  }

  [[gnu::noinline]] Conversation* confirm(const Datagram& datagram) {
    const auto key = EndpointPair::of(datagram.src, datagram.dst);
    const auto candidate = recogniser_.offer(datagram, key);
    if (!candidate) return nullptr;
    const auto& held = candidate->held;
    Conversation& conversation =
        open(key, held.empty() ? datagram : held.front().datagram, candidate->legacy);
    for (const Recogniser::Held& earlier : held) conversation.on_datagram(earlier.datagram);
    return &conversation;
  }

  TrackerState state_;
  Recogniser recogniser_;
  FlowTable<EndpointPair, Conversation> conversations_;
};

}  // namespace

std::unique_ptr<Tracker> make_tracker(const TrackerSetup& setup) {
  return std::make_unique<RxdTracker>(setup);
}

}  // namespace fabscope::rxd
