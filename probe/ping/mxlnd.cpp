// Stops at the MX CONNECT, from an endpoint of its own: a CONN_REQ, or a new session on an endpoint that the
// target knows, would reset a live connection.
#include "dissectors/core/base/parse_number.h"
#include "dissectors/mxlnd/wire.h"
#include "probe/base/error.h"
#include "probe/mxlnd/raw_link.h"
#include "probe/ping/pingers.h"

namespace fabscope::probe {
namespace {

constexpr std::string_view kIfMxSilent =
    "the host is down, its MX library is not running, or this host is missing from its peer table";

/// MXLND's default endpoint in version 3, and before.
constexpr std::array<std::uint32_t, 2> kDefaultEndpoints{0, 3};

Endpoint parse_mx_target(std::string_view text) {
  constexpr std::size_t kMacLength = 17;
  std::optional<std::uint8_t> endpoint = kDefaultEndpoints[0];
  if (text.size() > kMacLength) endpoint = parse_number<std::uint8_t>(text.substr(kMacLength + 1));
  bool valid =
      endpoint && text.size() >= kMacLength && (text.size() == kMacLength || text[kMacLength] == '/');
  std::uint64_t mac = 0;
  for (std::size_t at = 0; valid && at < kMacLength; at += 3) {
    const auto byte = parse_number<std::uint8_t>(text.substr(at, 2), 16);
    valid = byte && (at == 0 || text[at - 1] == ':');
    mac = mac << 8 | byte.value_or(0);
  }
  if (!valid) fail("'{}' is not a MAC address with an optional endpoint, such as 02:4d:58:00:00:02/3", text);
  if ((mac >> 40 & 1) != 0) fail("{} is a group address; name one host", text);
  return {0, mac, *endpoint, Family::mac};
}

class MxPing {
 public:
  MxPing(const PingOptions& options, const Endpoint& target, const Interface& interface)
      : link_(interface, interface.mac, target.low),
        timeout_(options.timeout),
        request_{.type = mxoe::Type::connect,
                 .dst_endpoint = static_cast<std::uint8_t>(target.port),
                 .src_endpoint = static_cast<std::uint8_t>(options.source_endpoint),
                 .peer_slot = options.peer_index.value_or(mxoe::kNoPeerIndex),
                 .ack = 1,
                 .session = mxoe::kPingSession,
                 .key = mxlnd::kMagic} {}

  Reply ping_once() {
    const Instant start = now();
    link_.send(request_);
    const std::uint8_t attempt = request_.attempt++;
    // The job's own frames pass by too.
    for (std::optional<mxoe::Packet> packet;
         now() < start + timeout_ && (packet = link_.receive(start + timeout_));) {
      if (packet->dst_endpoint != request_.src_endpoint || packet->src_endpoint != request_.dst_endpoint)
        continue;
      if (packet->type == mxoe::Type::nack_lib) return refusal(*packet, now() - start);
      if (packet->type == mxoe::Type::connect && packet->is_reply && packet->session == request_.session &&
          packet->attempt == attempt) {
        return answer(*packet, now() - start);
      }
    }
    return Reply::of(Io::timeout, kIfMxSilent);
  }

 private:
  static Reply refusal(const mxoe::Packet& nack, Duration round_trip) {
    return {
        Outcome::refused,
        fmt::format(
            "the driver says {}; MXLND is not loaded, or is on another endpoint (0 from version 3, 3 before)",
            name_of(mxoe::kNackNames, static_cast<std::uint8_t>(nack.nack))),
        round_trip};
  }

  static Reply answer(const mxoe::Packet& reply, Duration round_trip) {
    Reply result{Outcome::answers,
                 {},
                 round_trip,
                 std::nullopt,
                 fmt::format("MX session {:#010x}", reply.reply_session)};
    if (reply.status != 0) {
      result.outcome = Outcome::wrong_key;
      result.detail = "a program other than MXLND has that endpoint";
    }
    return result;
  }

  RawLink link_;
  Duration timeout_;
  mxoe::Packet request_;
};

PingOnce prepare_mxlnd(const PingOptions& options) {
  const Endpoint target = parse_mx_target(options.target);
  if (std::ranges::count(kDefaultEndpoints, options.source_endpoint) != 0) {
    fail("endpoint {} is MXLND's own, and a ping from it would reset the target's connection to this host",
         options.source_endpoint);
  }
  // The target stores the number in any CONNECT, and puts it in all its frames to this host from then on.
  if (!options.peer_index && open_mx_loaded()) {
    fail(
        "Open-MX is loaded here, and a wrong peer index would cut it off from the target; give --peer-index "
        "with the number that omx_info shows for {}",
        target.host_text());
  }
  return [sender = std::make_shared<MxPing>(options, target, Interface::named(options.interface))] {
    return sender->ping_once();
  };
}

}  // namespace

const Pinger kMxlndPinger{"mxlnd", "MAC[/ENDPOINT]",
                          "Send an MX CONNECT with MXLND's key, from an unused endpoint", prepare_mxlnd,
                          true};

}  // namespace fabscope::probe
