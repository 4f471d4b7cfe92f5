#pragma once

#include <bitset>
#include <memory>
#include <optional>
#include <vector>

#include "dissectors/mxoe/context.h"

namespace fabscope::mxoe {

/// A message that arrived ahead of an earlier one, or a MEDIUM that still lacks fragments.
struct HeldMessage {
  explicit HeldMessage(Assembly::Store& store) : bytes(store) {}

  std::int64_t position = 0;
  PacketRef first;
  PacketRef last;
  std::uint64_t match = 0;
  std::size_t length = 0;
  std::size_t received = 0;
  std::bitset<256> fragments;
  bool has_data = false;  ///< false for a RNDV or NOTIFY, which only uses a sequence number
  Assembly bytes;

  bool whole() const { return received >= length; }
};

/// Does what an MX receiver does: drops resends, joins fragments, and gives the reader each message in order.
/// Positions are sequence numbers without their wraps.
class ReorderBuffer {
 public:
  struct Arrival {
    enum class Kind : std::uint8_t {
      next,  ///< the usual case: the whole of the next message
      held,
      late,  ///< already counted as missed, or first sent before the capture
      repeat,
    };

    Kind kind = Kind::next;
    bool completes = false;                       ///< the last missing fragment of a message
    std::optional<PacketRef> missing_since = {};  ///< if it fills a hole, the packet that revealed the hole
  };

  explicit ReorderBuffer(DirectionContext& context) : context_(context) {}

  /// Unless `position` is `known` to be the first, earlier ones may still arrive as resends.
  void start(std::int64_t position, bool known);
  /// Takes in a sequenced frame. Call deliver() next, once the frame itself has been published.
  Arrival accept(std::int64_t position, const Packet& packet, const Datagram& frame) {
    if (position == next_ && held_.empty() && in_one_frame(packet)) [[likely]] {
      end_ = ++next_;
      return {};
    }
    return accept_irregular(position, packet, frame);
  }
  void deliver(Arrival::Kind kind, std::int64_t position, const Packet& packet, const Datagram& frame);
  /// Gives the reader a single-frame message, whatever its number.
  void deliver_frame(const Packet& packet, const Datagram& frame, MessageOrder order);
  /// Stops waiting for what lies before `position`. Returns how many messages were skipped.
  std::uint64_t skip_to(std::int64_t position);

  static bool in_one_frame(const Packet& packet) {
    return packet.type != Type::medium || packet.payload.length == packet.length;
  }
  /// The first position not yet delivered, and the one after the highest seen.
  std::int64_t next() const { return next_; }
  std::int64_t end() const { return end_; }
  bool before_capture(std::int64_t position) const { return position < first_; }
  /// Null if nothing is held.
  const HeldMessage* first_held() const { return held_.empty() ? nullptr : held_.front().get(); }
  bool overfull() const;

 private:
  static constexpr std::int64_t kMissedHistory = 64;

  Arrival accept_irregular(std::int64_t position, const Packet& packet, const Datagram& frame);
  bool take_missed(std::int64_t position);
  std::unique_ptr<HeldMessage> make_held(std::int64_t position, const Packet& packet, PacketRef first);
  void miss_until(std::int64_t position);
  void release_ready();
  void drop_first();

  DirectionContext& context_;
  std::int64_t next_ = 0;
  std::int64_t end_ = 0;
  std::int64_t first_ = 0;
  std::vector<std::unique_ptr<HeldMessage>> held_;  // by position
  // Bit n is set if position missed_end_ - 1 - n was skipped.
  std::uint64_t missed_ = 0;
  std::int64_t missed_end_ = 0;
};

}  // namespace fabscope::mxoe
