#pragma once

#include <functional>

#include "dissectors/net/tcp/connection.h"

namespace fabscope::net {

/// All TCP connections, for any protocol. core/track/stream.h says what a tracker gets.
class TcpConnections {
 public:
  /// `forced` gives the tracker that --decode-as names for a segment, or null.
  TcpConnections(Publisher& out, const Config& config, std::function<Tracker*(const Datagram&)> forced);

  /// Connections are offered to trackers in this order.
  void add(Tracker& tracker) { state_.trackers.push_back(&tracker); }

  const FlowIndex& flow_index() const { return connections_; }
  void on_segment(const Parsed& segment);
  void on_unreachable(const Unreachable& error);
  void finish();
  /// Segments with data, on connections that no protocol had recognised by then.
  std::uint64_t unrecognised_segments() const { return unrecognised_segments_; }

 private:
  TcpConnection* open(const Parsed& segment);
  void erase(const Parsed& segment);

  TrackerState state_;
  std::function<Tracker*(const Datagram&)> forced_;
  FlowTable<EndpointPair, TcpConnection> connections_;
  std::uint64_t last_id_ = 0;
  std::uint64_t unrecognised_segments_ = 0;
};

}  // namespace fabscope::net
