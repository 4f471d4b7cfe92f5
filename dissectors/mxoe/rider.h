// How a protocol rides on MX: it gets each message once, whole, and in its sender's order.
#pragma once

#include <array>
#include <memory>
#include <optional>

#include "dissectors/core/model/endpoint.h"
#include "dissectors/core/model/frame.h"
#include "dissectors/core/track/stream.h"
#include "dissectors/mxoe/wire.h"

namespace fabscope::mxoe {

constexpr std::array<Side, 2> kSides{0, 1};

/// How long a peer may refuse connections because it is still starting.
constexpr Duration kStartUp = 10s;

struct Delivery {
  enum class Turn : std::uint8_t {
    in_order,
    pulled,          ///< a rendezvous, which later messages may have overtaken
    recovered,       ///< was reported as missed, and then seen after all
    before_capture,  ///< a resend of what was first sent before the capture began
  };

  PacketRef packet;  ///< the one that completed it
  std::uint64_t match = 0;
  Payload data;  ///< cut, unless it came in one frame or the rider needs its bytes
  Extents extents;
  Turn turn = Turn::in_order;
};

/// How one direction stands in MX.
struct Standing {
  bool heard = false;                 ///< the capture holds frames of it
  bool holding = false;               ///< messages wait behind a hole
  std::optional<Time> settled_since;  ///< everything sent has been acknowledged
  Time last_pulled;                   ///< when a rendezvous last gained bytes
  std::size_t open_rendezvous = 0;
};

/// Two MX endpoints that talk to each other.
class Link {
 public:
  virtual ~Link() = default;

  virtual const Endpoint& endpoint(Side side) const = 0;
  virtual Standing standing(Side sender) const = 0;
};

/// The upper protocol's state for one Link, which owns it.
class Rider {
 public:
  virtual ~Rider() = default;

  /// Whether a message that comes in several frames is to be joined.
  virtual bool needs_bytes(std::uint64_t match) const = 0;
  virtual void on_message(Side sender, const Delivery& delivery) = 0;
  /// Messages that were sent, and will not be delivered because the capture lacks them.
  virtual void on_missed(std::uint64_t count) = 0;
  /// The receiver took a rendezvous of which the capture lacks data.
  virtual void on_missed_data(Side sender, std::uint64_t match) = 0;
  /// Everything from `sender` has now been acknowledged.
  virtual void on_settled(Side sender) = 0;
  /// False if the link now belongs to another application; retire() follows.
  virtual bool on_connect(Side sender, const Packet& connect, PacketRef packet) = 0;
  virtual void on_nack(Side refuser, Nack reason, PacketRef packet) = 0;
  /// One of the endpoints was closed and opened again.
  virtual void on_new_session() = 0;

  virtual bool waiting() const = 0;
  /// The input has ended.
  virtual void finish() = 0;
  /// The last call, unless the whole analysis ends first.
  virtual void retire() = 0;
};

class UpperLayer {
 public:
  virtual ~UpperLayer() = default;

  /// Offered the CONNECT requests and the starts of the messages of a link with no rider. Null if not its
  /// own.
  virtual std::unique_ptr<Rider> claim(const Link& link, const Packet& packet) = 0;
};

}  // namespace fabscope::mxoe
