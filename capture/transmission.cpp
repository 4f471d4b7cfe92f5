#include "capture/transmission.h"

#include <array>
#include <cstring>

#include "dissectors/core/model/timeline.h"
#include "dissectors/net/unwrapper.h"

namespace fabscope::capture {

class TransmissionReader::Engine final : private net::Unwrapper::Receiver {
 public:
  const Transmission* read(const Frame& frame) {
    found_ = false;
    const PacketRef packet{frame.id, timeline_.advance(frame.time)};
    out_.begin_frame(packet);
    unwrapper_.unwrap(frame, packet);
    return found_ ? &transmission_ : nullptr;
  }

 private:
  void found(const Endpoint& src, const Endpoint& dst, std::uint64_t content) {
    // A cooked header does not hold the destination's MAC address.
    const std::uint64_t ends = mix(src.fold(), dst.family == Family::mac ? 0 : dst.fold());
    const std::uint64_t id = src.family == Family::ipv4 ? unwrapper_.ip_id() : 0;
    transmission_ = {src, dst, mix(ends + id, content), std::nullopt};
    found_ = true;
  }

  void on_datagram(const Datagram& datagram) override {
    // Few enough bytes to survive a short snap length; the zeros stand for the padding that a receiver sees.
    std::array<std::uint64_t, 4> words{};
    const Bytes start = datagram.payload.first(sizeof words).captured;
    if (!start.empty()) std::memcpy(words.data(), start.data(), start.size());
    const std::size_t length = datagram.carrier == Carrier::ether ? 0 : datagram.payload.length;
    found(datagram.src, datagram.dst, mix(mix(words[0], words[1]) + length, mix(words[2], words[3])));
  }

  void on_segment(const net::Segment& segment) override {
    // Offload cuts and joins segments between two captures, so the length is no part of the identity.
    const auto length = static_cast<std::uint32_t>(segment.data.payload.length);
    found(segment.data.src, segment.data.dst,
          mix(std::uint64_t{segment.seq} << 32 | segment.ack, length == 0 ? segment.flags : 0));
    const bool acknowledges = (segment.flags & net::Segment::kAck) != 0;
    transmission_.tcp = {segment.seq, length, acknowledges ? std::optional(segment.ack) : std::nullopt,
                         (segment.flags & net::Segment::kSyn) != 0};
  }

  void on_unreachable(const Unreachable& error) override {
    found(error.reporter.with_port(0), error.src.with_port(0), mix(error.src.fold(), error.dst.fold()));
  }

  Sink nobody_;
  Publisher out_{nobody_};
  Timeline timeline_;
  net::Unwrapper unwrapper_{out_, *this};
  Transmission transmission_;
  bool found_ = false;
};

TransmissionReader::TransmissionReader() : engine_(std::make_unique<Engine>()) {}
TransmissionReader::~TransmissionReader() = default;

const Transmission* TransmissionReader::read(const Frame& frame) { return engine_->read(frame); }

}  // namespace fabscope::capture
