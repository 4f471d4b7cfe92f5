#pragma once

#include <array>
#include <memory>
#include <optional>

#include "dissectors/core/track/flow_table.h"
#include "dissectors/mxoe/caller.h"
#include "dissectors/mxoe/direction.h"

namespace fabscope::mxoe {

/// In place of an endpoint index, for the packets that go from host to host.
constexpr std::uint32_t kNoEndpoint = 256;

/// Everything between two endpoints, over all their sessions.
class Conversation final : public Link {
 public:
  /// One frame on its way through the tracker.
  struct Input {
    const Datagram& frame;
    const Packet& packet;
    Layout layout;
    PullKey pull = {};  ///< PULL and NACK_MCP: the pull that it is about
  };

  Conversation(Shared& shared, const Endpoint& first, const Endpoint& second);

  Side side_of(const Endpoint& src) const { return src == endpoint(0) ? 0 : 1; }
  void on_frame(Side sender, const Input& input);
  /// Whether `owner` has announced a message in that window.
  bool announced(Side owner, Window window) { return directions_[owner].rendezvous().announced(window); }

  const Endpoint& endpoint(Side side) const override { return directions_[side].site().src; }
  Standing standing(Side sender) const override { return directions_[sender].standing(); }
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

  Conversation(Shared& shared, const Endpoint& first, const Endpoint& second, Publisher::Conversation flows);

  void on_sequenced(Side sender, const Input& input);
  void on_connect(Side sender, const Input& input, Marks& marks);
  void on_nack(Side sender, const Input& input);
  void on_unsequenced(Side sender, const Input& input, Marks& marks);
  /// Whether a packet for session `id` of `owner` belongs to the present conversation.
  bool is_current(Side owner, std::uint32_t id, const Input& input);
  /// Whether the session is a new one.
  bool learn_session(Side owner, std::uint32_t id, const Input& input, bool announced);
  void learn_build(Side sender, const Packet& packet, PacketRef ref);
  void learn_order(Side sender, const Input& input);
  void offer(const Packet& packet);
  void publish(Side sender, const Input& input, Marks marks);
  Flow& flow(Side sender) { return directions_[sender].site().flow; }

  Shared& shared_;
  std::unique_ptr<Rider> rider_;
  std::array<Session, 2> sessions_;
  std::array<BuildSigns, 2> signs_;
  std::array<bool, 2> order_shown_{};
  std::array<ByteOrder, 2> orders_{ByteOrder::big, ByteOrder::big};
  std::array<Direction, 2> directions_;
  std::array<Caller, 2> callers_;
};

}  // namespace fabscope::mxoe
