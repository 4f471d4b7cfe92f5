// How a reliable transport hands messages to the protocol above it: each one whole, once, and in its sender's
// order. A transport adds its own events and metadata by deriving from ChannelReader and ChannelMessage.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <optional>

#include "dissectors/core/model/endpoint.h"
#include "dissectors/core/model/frame.h"
#include "dissectors/core/track/stream.h"

namespace fabscope {

constexpr std::array<Side, 2> kSides{0, 1};

/// The exceptions to the sender's order.
enum class MessageOrder : std::uint8_t {
  in_order,
  bulk,            ///< a bulk transfer, which later messages may have overtaken
  recovered,       ///< reported by on_missed(), and then captured after all
  before_capture,  ///< a resend of a message that was first sent before the capture began
};

/// The spans are valid during the call.
struct ChannelMessage {
  PacketRef packet;  ///< the one that completed it
  Payload data;      ///< cut where the capture lacks bytes, or the transport did not reassemble them
  Extents extents;
  MessageOrder order = MessageOrder::in_order;
};

/// The state of one direction. It tells a peer that does not answer from a transport that does not deliver.
struct ChannelStatus {
  bool captured = false;                   ///< the capture holds packets of this direction
  bool behind_hole = false;                ///< messages are held back until an earlier one arrives
  std::optional<Time> acknowledged_since;  ///< empty while anything is unacknowledged
  Time last_bulk_data;                     ///< when a bulk transfer last made progress
  std::size_t open_bulk_transfers = 0;
};

/// A reliable connection between two endpoints.
class Channel {
 public:
  virtual ~Channel() = default;

  virtual const Endpoint& endpoint(Side side) const = 0;
  virtual ChannelStatus status(Side sender) const = 0;
};

/// The upper protocol's state for one Channel. The channel owns it.
template <std::derived_from<ChannelMessage> MessageType>
class ChannelReader {
 public:
  virtual ~ChannelReader() = default;

  virtual void on_message(Side sender, const MessageType& message) = 0;
  /// `count` messages of `sender` were sent, and will not be delivered because the capture lacks them.
  virtual void on_missed(Side sender, std::uint64_t count) = 0;
  /// Everything from `sender` has now been acknowledged.
  virtual void on_acknowledged(Side sender) = 0;
  /// An endpoint was closed and opened again. What was in flight is gone.
  virtual void on_reset() = 0;

  /// Whether it has an open wait, which protects the channel from eviction.
  virtual bool waiting() const = 0;
  /// The input has ended.
  virtual void finish() = 0;
  /// The channel is being evicted, or has passed to another protocol. No call follows.
  virtual void retire() = 0;
};

}  // namespace fabscope
