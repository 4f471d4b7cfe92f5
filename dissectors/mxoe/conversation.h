#pragma once

#include <array>
#include <memory>
#include <optional>

#include "dissectors/core/track/flow_table.h"
#include "dissectors/mxoe/connect_state.h"
#include "dissectors/mxoe/direction.h"

namespace fabscope::mxoe {

/// The endpoint index given to packets that name no endpoint, such as HOST_QUERY.
constexpr std::uint32_t kNoEndpoint = 256;

/// Everything between two endpoints, over all their sessions.
class Conversation final : public Channel {
 public:
  /// One frame on its way through the tracker.
  struct Input {
    const Datagram& frame;
    const Packet& packet;
    Layout layout;
    PullKey pull = {};  ///< PULL and NACK_MCP: the pull that it is about
  };

  Conversation(TrackerState& state, const Endpoint& first, const Endpoint& second);

  Side side_of(const Endpoint& src) const { return src == endpoint(0) ? 0 : 1; }
  void on_frame(Side sender, const Input& input);
  Direction& direction(Side sender) { return directions_[sender]; }
  /// Whether `owner` has announced a message in that window.
  bool announced(Side owner, Window window) { return directions_[owner].rendezvous().announced(window); }

  const Endpoint& endpoint(Side side) const override { return directions_[side].context().src; }
  ChannelStatus status(Side sender) const override { return directions_[sender].status(); }
  EvictionRank eviction_rank() const;
  void finish();
  void retire();
  void report(Report& report) const;

 private:
  struct Session {
    std::optional<std::uint32_t> id;
    std::optional<std::uint32_t> previous;
    bool announced = false;  // by a CONNECT
  };

  Conversation(TrackerState& state, const Endpoint& first, const Endpoint& second,
               Publisher::Conversation flows);

  void on_sequenced(Side sender, const Input& input);
  void on_connect(Side sender, const Input& input, Marks& marks);
  void on_nack(Side sender, const Input& input);
  void on_unsequenced(Side sender, const Input& input, Marks& marks);
  /// False for a packet addressed to the previous session of `owner`.
  bool is_current(Side owner, std::uint32_t id, const Input& input);
  /// Returns whether it replaces another session.
  bool learn_session(Side owner, std::uint32_t id, const Input& input, bool announced);
  void learn_build(Side sender, const Packet& packet, PacketRef ref);
  void learn_order(Side sender, const Input& input);
  void offer(const Packet& packet);
  void publish(Side sender, const Input& input, Marks marks);
  Flow& flow(Side sender) { return directions_[sender].context().flow; }

  TrackerState& state_;
  std::unique_ptr<MxChannelReader> reader_;
  std::array<Session, 2> sessions_;
  std::array<BuildTraits, 2> traits_;
  std::array<bool, 2> order_known_{};
  std::array<ByteOrder, 2> orders_{ByteOrder::big, ByteOrder::big};
  std::array<Direction, 2> directions_;
  std::array<ConnectState, 2> connects_;
  bool is_ping_ = false;  // the last CONNECT is of `fabprobe ping`, for whose answer no job waits
};

}  // namespace fabscope::mxoe
