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

class RxdTracker final : public Tracker {
 public:
  explicit RxdTracker(const TrackerSetup& setup)
      : out_(setup.out),
        config_{setup.settings.milliseconds(threshold.stall_ms),
                setup.settings.milliseconds(threshold.dead_ms), setup.settings.get(threshold.storm_percent),
                setup.settings.get(threshold.storm_resends)},
        recogniser_(setup.out),
        conversations_(limit.conversations.cap) {}

  bool on_datagram(const Datagram& datagram, bool forced) override {
    const auto key = EndpointPair::of(datagram.src, datagram.dst);
    Conversation* conversation = conversations_.find(key);
    if (conversation == nullptr) conversation = forced ? &force(key, datagram) : confirm(key, datagram);
    if (conversation == nullptr) return false;
    conversation->on_datagram(datagram);
    return true;
  }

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

  /// Each datagram passes five stages on its way here, and each stage reads what the one before asked for.
  void expect(const Glimpse& datagram) override {
    const auto at_stage = [this](std::size_t stage) -> Expected& {
      return expected_[(announced_ - stage * (kFramesAhead / 5)) % kFramesAhead];
    };
    ++announced_;
    Expected& first = at_stage(0);
    first.ends = EndpointPair::of(datagram.src, datagram.dst);
    first.is_ack = Type{Cursor(datagram.payload.from(1), ByteOrder::little).u8()} == Type::ack;
    first.sender = first.is_ack ? datagram.dst : datagram.src;
    first.stamp = datagram.stamp;
    first.conversation = nullptr;
    first.direction = nullptr;
    conversations_.prefetch(first.ends);
    if (Expected& next = at_stage(1); (next.conversation = conversations_.find(next.ends)) != nullptr) {
      next.conversation->expect();
    }
    if (Expected& next = at_stage(2); next.conversation != nullptr) {
      next.direction = &next.conversation->expect_from(next.sender);
    }
    if (const Expected& next = at_stage(3); next.direction != nullptr)
      next.direction->expect_flows(next.is_ack);
    if (const Expected& next = at_stage(4); next.direction != nullptr)
      next.direction->expect_counts(next.is_ack, next.stamp);
  }

 private:
  struct Expected {
    EndpointPair ends;
    Endpoint sender;  ///< of the sequence that the datagram is part of, or acknowledges
    Time stamp;
    bool is_ack = false;
    Conversation* conversation = nullptr;
    const Direction* direction = nullptr;
  };

  Conversation& open(const EndpointPair& key, const Datagram& first, bool legacy) {
    if (conversations_.full()) {
      out_.limit_reached(limit.conversations);
      expected_ = {};
      conversations_.evict([](Conversation& conversation) { conversation.retire(); });
    }
    return conversations_.emplace(key, out_, config_, first, legacy);
  }

  Conversation& force(const EndpointPair& key, const Datagram& datagram) {
    const bool legacy = decode(datagram.payload).defect != nullptr &&
                        decode(datagram.payload, {.legacy = true}).defect == nullptr;
    return open(key, datagram, legacy);
  }

  Conversation* confirm(const EndpointPair& key, const Datagram& datagram) {
    const auto candidate = recogniser_.offer(datagram, key);
    if (candidate == nullptr) return nullptr;
    const auto& held = candidate->held;
    Conversation& conversation =
        open(key, held.empty() ? datagram : held.front().datagram, candidate->legacy);
    for (const Recogniser::Held& earlier : held) conversation.on_datagram(earlier.datagram);
    return &conversation;
  }

  Publisher& out_;
  Config config_;
  Recogniser recogniser_;
  FlowTable<EndpointPair, Conversation> conversations_;
  std::array<Expected, kFramesAhead> expected_;
  std::size_t announced_ = 0;
};

}  // namespace

std::unique_ptr<Tracker> make_tracker(const TrackerSetup& setup) {
  return std::make_unique<RxdTracker>(setup);
}

}  // namespace fabscope::rxd
