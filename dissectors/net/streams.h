#pragma once

#include <functional>

#include "dissectors/net/stream.h"

namespace fabscope::net {

/// All TCP connections, for any protocol. core/track/stream.h says what a tracker gets.
class Streams {
 public:
  /// `forced` gives the tracker that --decode-as names for a segment, or null.
  Streams(Publisher& out, std::function<Tracker*(const Datagram&)> forced);

  /// Connections are offered to trackers in this order.
  void add(Tracker& tracker) { state_.trackers.push_back(&tracker); }

  const FlowIndex& flow_index() const { return streams_; }
  void on_segment(const Parsed& segment);
  void on_unreachable(const Unreachable& error);
  void finish();

 private:
  Stream& open(const EndpointPair& key, const Parsed& segment);

  TrackerState state_;
  std::function<Tracker*(const Datagram&)> forced_;
  FlowTable<EndpointPair, Stream> streams_;
  std::uint64_t last_id_ = 0;
};

}  // namespace fabscope::net
