#include "dissectors/net/tcp/connection_table.h"

#include "dissectors/core/model/capture_protocol.h"

namespace fabscope::net {
namespace {

void forget(TcpConnection& connection) { connection.forget(); }

}  // namespace

TcpConnections::TcpConnections(Publisher& out, const Config& config,
                               std::function<Tracker*(const Datagram&)> forced)
    : state_{out,
             config,
             {},
             ConnectAttempts(out, config),
             {capture::limit.all_reordered_bytes},
             {capture::limit.all_unrecognised_bytes},
             capture::limit.searched_bytes.cap},
      forced_(std::move(forced)),
      connections_(out, capture::limit.connections) {}

void TcpConnections::on_segment(const Parsed& segment) {
  TcpConnection* connection = connections_.find(segment.datagram);
  if (connection != nullptr && !connection->owns(segment)) {
    erase(segment);
    connection = nullptr;
  }
  if (connection == nullptr) connection = open(segment);
  if (connection == nullptr) return;
  connection->on_segment(segment);
  if (segment.datagram.payload.length > 0 && !connection->is_read()) ++unrecognised_segments_;
  if (connection->disposable()) erase(segment);

  if (state_.undetected.exceeded()) [[unlikely]] {
    for (TcpConnection* each : connections_.in_order()) each->drop_undetected();
  }
}

/// Null for a segment that says nothing alone, such as the last ACK of a connection that is already gone.
TcpConnection* TcpConnections::open(const Parsed& segment) {
  const Datagram& data = segment.datagram;
  const TcpHeader& tcp = segment.tcp;
  const bool refuses_bytes = tcp.window == 0 && !tcp.has(TcpHeader::kFin);
  if (tcp.has(TcpHeader::kRst) || !(tcp.has(TcpHeader::kSyn) || data.payload.length > 0 || refuses_bytes))
    return nullptr;
  const bool answer = tcp.has(TcpHeader::kSyn) && tcp.has(TcpHeader::kAck);
  return &connections_.insert(EndpointPair::of(data.src, data.dst), forget, state_, ++last_id_,
                              answer ? data.dst : data.src, answer ? data.src : data.dst, data.packet,
                              forced_(data));
}

void TcpConnections::erase(const Parsed& segment) {
  connections_.erase(EndpointPair::of(segment.datagram.src, segment.datagram.dst), forget);
}

void TcpConnections::on_unreachable(const Unreachable& error) {
  if (TcpConnection* connection = connections_.find(EndpointPair::of(error.src, error.dst))) {
    connection->on_unreachable(error);
  }
}

void TcpConnections::finish() {
  for (TcpConnection* connection : connections_.in_order()) connection->finish();
  state_.attempts.finish();
}

}  // namespace fabscope::net
