#include "dissectors/mxoe/tracker.h"

#include "dissectors/mxoe/conversation.h"
#include "dissectors/mxoe/decode.h"

namespace fabscope::mxoe {
namespace {

/// Finds each frame's layout and conversation.
class MxTracker final : public Tracker, public ChannelSource {
 public:
  explicit MxTracker(const TrackerSetup& setup)
      : state_(setup.out, setup.settings),
        build_(static_cast<Build>(setup.settings.get(threshold.build))),
        order_(static_cast<OrderChoice>(setup.settings.get(threshold.byte_order))) {}

  void subscribe(ChannelSubscriber& subscriber) override { state_.subscriber = &subscriber; }

  bool on_datagram(const Datagram& frame, bool /*forced*/) override {
    constexpr std::size_t kUpToType = 3;
    if (frame.payload.cut() && frame.payload.captured.size() < kUpToType) return true;
    Layout layout{build_,
                  order_ == OrderChoice::little ? ByteOrder::little : state_.hosts.order(frame.src.low)};
    Packet packet = decode(frame.payload, layout);
    if (packet.defect != nullptr) [[unlikely]] {
      try_host_order(frame, layout, packet);
    }
    if (names_endpoints(packet.type)) [[likely]] {
      between_endpoints(frame, layout, packet);
    } else {
      between_hosts(frame, layout, packet);
    }
    return true;
  }

  void finish() override {
    for (Conversation* conversation : conversations_.in_order()) conversation->finish();
  }

  void report(Report& report) const override {
    for (const Conversation* conversation : conversations_.in_order()) conversation->report(report);
    state_.hosts.report(report);
  }

 private:
  static bool is_cooked(const Datagram& frame) { return frame.dst.low == 0 && frame.src.low != 0; }

  void try_host_order(const Datagram& frame, Layout& layout, Packet& packet) {
    if (order_ != OrderChoice::detect || layout.order == ByteOrder::little || !is_message(packet.type))
      return;
    const Layout little{layout.build, ByteOrder::little};
    const Packet swapped = decode(frame.payload, little);
    if (swapped.defect != nullptr || !state_.hosts.propose_order(frame.src.low, little.order)) return;
    // The peer has the same byte order, or the two could not have connected.
    state_.hosts.propose_order(frame.dst.low, little.order);
    layout = little;
    packet = swapped;
  }

  Conversation& conversation_of(const Endpoint& src, const Endpoint& dst) {
    const EndpointPair key = EndpointPair::of(src, dst);
    if (Conversation* known = conversations_.find(key)) return *known;
    return conversations_.insert(
        key, [](Conversation& evicted) { evicted.retire(); }, state_, src, dst);
  }

  void between_endpoints(const Datagram& frame, Layout layout, Packet& packet) {
    const Endpoint src = frame.src.with_port(packet.src_endpoint);
    const Endpoint host = is_cooked(frame) ? state_.hosts.cooked_destination(packet, src.low) : frame.dst;
    Conversation& conversation = conversation_of(src, host.with_port(packet.dst_endpoint));
    const Side side = conversation.side_of(src);
    if (packet.type != Type::pull) return conversation.on_frame(side, {frame, packet, layout});

    if (packet.build == Build::unknown) {
      // The layout is told by Open-MX's magic. For another puller, take the layout that names an open window.
      const Packet compatible = decode(frame.payload, {Build::compatible, layout.order});
      if (!conversation.announced(other(side), packet.window) &&
          conversation.announced(other(side), compatible.window)) {
        layout.build = Build::compatible;
        packet = compatible;
      }
    }
    last_pull_ = {host.low, is_cooked(frame) ? 0 : src.low, packet.handle, packet.magic};
    conversation.on_frame(side, {frame, packet, layout, last_pull_});
  }

  void between_hosts(const Datagram& frame, Layout layout, const Packet& packet) {
    if (packet.type == Type::pull_reply || packet.type == Type::nack_mcp) {
      PullKey key{frame.src.low, frame.dst.low, packet.handle, packet.magic};
      // A driver that misreads a PULL refuses the wrong handle. It answers at once, so take the last PULL.
      if (packet.type == Type::nack_mcp && !state_.pulls.contains(key) &&
          std::get<0>(last_pull_) == frame.src.low && std::get<1>(last_pull_) == frame.dst.low) {
        key = last_pull_;
      }
      if (const auto pull = state_.pulls.find(key); pull != state_.pulls.end()) {
        const auto [conversation, owner] = pull->second;
        return conversation->on_frame(owner, {frame, packet, layout, key});
      }
    }
    const Endpoint src = frame.src.with_port(kNoEndpoint);
    Conversation& conversation = conversation_of(src, frame.dst.with_port(kNoEndpoint));
    conversation.on_frame(conversation.side_of(src), {frame, packet, layout});
  }

  TrackerState state_;
  Build build_;
  OrderChoice order_;
  PullKey last_pull_;
  FlowTable<EndpointPair, Conversation> conversations_{state_.out, limit.conversations};
};

}  // namespace

std::unique_ptr<Tracker> make_tracker(const TrackerSetup& setup) {
  return std::make_unique<MxTracker>(setup);
}

}  // namespace fabscope::mxoe
