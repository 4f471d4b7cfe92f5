// Only RTS is ever sent: any other packet names a peer id, and one that the target does not know crashes it.
#include <memory>

#include "dissectors/rxd/decode.h"
#include "dissectors/rxd/encode.h"
#include "probe/base/error.h"
#include "probe/ping/pingers.h"

namespace fabscope::probe {
namespace {

constexpr std::string_view kIfRxdSilent =
    "the process is stopped or not polling its completion queue, or a filter drops UDP";

/// One socket for all pings, because the target keeps a table slot for each address that it ever hears from.
class RxdPing {
 public:
  explicit RxdPing(const PingOptions& options)
      : target_(Address::parse(options.target, std::nullopt)),
        socket_(Socket::udp_for(target_, options.bind)),
        timeout_(options.timeout) {}

  Reply ping_once() {
    discard_late_answers();
    const Instant start = now();
    Buffer answer;
    Io io = socket_.connect(target_, start);
    if (io == Io::done) io = socket_.send(rts(), start + timeout_);
    if (io == Io::done) io = socket_.receive(answer, rxd::kLongestPacket, start + timeout_);
    const Duration round_trip = now() - start;
    ++asked_;
    if (io != Io::done) return Reply::of(io, kIfRxdSilent);
    return classify_cts(rxd::decode(Payload::whole(answer)), round_trip);
  }

 private:
  void discard_late_answers() {
    Buffer late;
    while (asked_ > 0 && socket_.receive(late, rxd::kLongestPacket, now()) == Io::done) --asked_;
  }

  Buffer rts() const {
    const Buffer source = rxd::encode_source(socket_.local().endpoint());
    Buffer packet;
    rxd::encode({.type = rxd::Type::rts, .rts_id = rxd::kPingId, .payload = Payload::whole(source)}, packet);
    return packet;
  }

  static Reply classify_cts(const rxd::Packet& cts, Duration round_trip) {
    if (cts.defect != nullptr || cts.type != rxd::Type::cts || cts.rts_id != rxd::kPingId) {
      return {Outcome::foreign, "the answer is no CTS, so this is not RXD 1.7 or later", round_trip};
    }
    Reply reply{Outcome::answers,
                {},
                round_trip,
                std::to_string(cts.version),
                fmt::format("knows us as peer {}", cts.cts_id)};
    if (cts.version != rxd::Packet().version) {
      reply.outcome = Outcome::wrong_version;
      reply.detail = "it runs libfabric 1.7, which cannot talk to 1.8 or later";
    }
    return reply;
  }

  Address target_;
  Socket socket_;
  Duration timeout_;
  std::uint32_t asked_ = 0;
};

PingOnce prepare_rxd(const PingOptions& options) {
  return [sender = std::make_shared<RxdPing>(options)] { return sender->ping_once(); };
}

}  // namespace

const Pinger kRxdPinger{"rxd", "HOST:PORT", "Send a libfabric RXD endpoint an RTS, and nothing else",
                        prepare_rxd};

}  // namespace fabscope::probe
