#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>

#include "dissectors/core/track/tracker.h"
#include "dissectors/lnet/pending_requests.h"

namespace fabscope::lnet {

/// The LNet messages between two NIDs, over all the connections that their driver has between them.
class PeerLink {
 public:
  PeerLink(Publisher& out, Flow& forward, Flow& backward)
      : id_(forward.id), requests_{PendingRequests(out, forward), PendingRequests(out, backward)} {}

  /// Takes each header once. For an ACK or REPLY, returns the request that it answers, if that was captured.
  std::optional<PacketRef> deliver(Side sender, const Header& header, PacketRef packet) {
    if (header.wants_answer()) {
      requests_[sender].on_request(header, packet);
    } else if (header.type == Type::ack || header.type == Type::reply) {
      return requests_[other(sender)].on_answer(header, packet.time);
    }
    return std::nullopt;
  }
  /// The connection has closed, or the capture may have missed answers.
  void forget_requests() {
    for (PendingRequests& requests : requests_) requests.forget();
  }

 private:
  friend class LnetTracker;

  FlowId id_;
  std::array<PendingRequests, 2> requests_;  // by sender
};

/// The layer that every LNet driver delivers to; a driver finds it in Tracker::connect. LNet has no flows of
/// its own, so its operations and latencies appear under the driver's.
class LnetTracker final : public Tracker {
 public:
  explicit LnetTracker(const TrackerSetup& setup) : out_(setup.out) {}

  /// Side 0 sends on `forward`. The link stays at its address until close(), so the driver's cap bounds them.
  PeerLink& open(Flow& forward, Flow& backward);
  /// Call it before the flows are retired.
  void close(const PeerLink& link);

  void report(Report& report) const override;

 private:
  Publisher& out_;
  std::map<FlowId, PeerLink> links_;
};

std::unique_ptr<Tracker> make_tracker(const TrackerSetup& setup);

}  // namespace fabscope::lnet
