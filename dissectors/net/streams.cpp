#include "dissectors/net/streams.h"

#include "dissectors/core/model/capture_protocol.h"

namespace fabscope::net {

Streams::Streams(Publisher& out, std::function<Tracker*(const Datagram&)> forced)
    : state_{out,
             {},
             {capture::limit.all_reordered_bytes},
             {capture::limit.all_unrecognised_bytes},
             capture::limit.searched_bytes.cap},
      forced_(std::move(forced)),
      streams_(out, capture::limit.connections) {}

void Streams::on_segment(const Parsed& segment) {
  const auto key = [&] { return EndpointPair::of(segment.datagram.src, segment.datagram.dst); };
  Stream* stream = streams_.find(segment.datagram);
  if (stream != nullptr && !stream->owns(segment)) {
    streams_.erase(key(), [](Stream& earlier) { earlier.forget(); });
    stream = nullptr;
  }
  if (stream == nullptr) {
    const bool opens = (segment.tcp.flags & TcpHeader::kSyn) != 0 || segment.datagram.payload.length > 0;
    if (!opens || (segment.tcp.flags & TcpHeader::kRst) != 0) return;
    stream = &open(key(), segment);
  }
  stream->on_segment(segment);
  if (segment.datagram.payload.length > 0 && !stream->followed()) ++unrecognised_segments_;
  if (stream->disposable()) streams_.erase(key());
  if (state_.undetected.exceeded()) [[unlikely]] {
    for (Stream* each : streams_.in_order()) each->drop_undetected();
  }
}

Stream& Streams::open(const EndpointPair& key, const Parsed& segment) {
  const Datagram& data = segment.datagram;
  constexpr std::uint8_t kSynAck = TcpHeader::kSyn | TcpHeader::kAck;
  const bool answer = (segment.tcp.flags & kSynAck) == kSynAck;
  return streams_.insert(
      key, [](Stream& stream) { stream.forget(); }, state_, ++last_id_, answer ? data.dst : data.src,
      answer ? data.src : data.dst, data.packet, forced_(data));
}

void Streams::on_unreachable(const Unreachable& error) {
  if (Stream* stream = streams_.find(EndpointPair::of(error.src, error.dst))) stream->on_unreachable(error);
}

void Streams::finish() {
  for (Stream* stream : streams_.in_order()) stream->flush();
}

}  // namespace fabscope::net
