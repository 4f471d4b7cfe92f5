// What MX adds to a Channel, and how the protocol above subscribes to it.
#pragma once

#include <cstdint>
#include <memory>

#include "dissectors/core/track/channel.h"
#include "dissectors/mxoe/wire.h"

namespace fabscope::mxoe {

/// How long a peer may refuse connections because it is still starting.
constexpr Duration kStartUpTimeout = 10s;

struct MxMessage : ChannelMessage {
  std::uint64_t match = 0;
};

class MxChannelReader : public ChannelReader<MxMessage> {
 public:
  /// Whether to reassemble a message with these match bits, if it spans several frames.
  virtual bool needs_bytes(std::uint64_t match) const = 0;
  /// A rendezvous has completed, but the capture lacks some of its data.
  virtual void on_missed_data(Side sender, std::uint64_t match) = 0;
  /// Returns false if the endpoints now belong to another application; retire() follows.
  virtual bool on_connect(Side sender, const Packet& connect, PacketRef packet) = 0;
  /// Returns true if the NACK shows that the refuser has failed, and has not just ended its job.
  virtual bool on_nack(Side refuser, Nack reason, PacketRef packet) = 0;
};

class ChannelSubscriber {
 public:
  virtual ~ChannelSubscriber() = default;

  /// Called for each CONNECT request and each message's first frame until the channel has a reader. Returns
  /// null if the packet is not this protocol's.
  virtual std::unique_ptr<MxChannelReader> claim(const Channel& channel, const Packet& packet) = 0;
};

/// The MXoE tracker, as the protocol above finds it in Tracker::connect.
class ChannelSource {
 public:
  virtual ~ChannelSource() = default;

  virtual void subscribe(ChannelSubscriber& subscriber) = 0;
};

}  // namespace fabscope::mxoe
