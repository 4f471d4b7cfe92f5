#include "probe/mxlnd/station.h"

#include <sys/un.h>

#include "probe/base/error.h"

namespace fabscope::probe {
namespace {

constexpr std::uint64_t kGroupAddress = std::uint64_t{1} << 40;
constexpr std::uint64_t kLocallyAdministered = std::uint64_t{2} << 40;

/// An abstract socket's name stands in for the driver's table, so that runs on one interface keep apart.
std::uint32_t claim_endpoint(const Socket& claim, Endpoint address, std::uint32_t version) {
  const std::uint32_t usual = version >= 3 ? 0 : 3;
  for (address.port = usual; address.port < kMxEndpoints - 1; ++address.port) {  // the last is ping's
    sockaddr_un name{AF_UNIX, {}};
    ("fabprobe " + address.text()).copy(name.sun_path + 1, sizeof name.sun_path - 1);
    if (bind(claim.descriptor(), reinterpret_cast<const sockaddr*>(&name), sizeof name) == 0)
      return address.port;
  }
  fail("other runs have every MX endpoint of {}", address.host_text());
}

}  // namespace

void MxPlace::write(Note& note) const {
  note.set("mac", address.low).set("endpoint", address.port).set("host", host).set("mtu", mtu);
}

MxPlace MxPlace::read(const Note& note) {
  const auto endpoint = static_cast<std::uint32_t>(note.number("endpoint", 0, kMxEndpoints - 1));
  return {{0, note.number("mac", 0, UINT64_MAX >> 16), endpoint, Family::mac},
          static_cast<std::uint32_t>(note.number("host", 0, UINT32_MAX)),
          note.number("mtu")};
}

Station::Station(const Plan& plan, const Address& local, Node::Service& service)
    : plan_(plan),
      service_(service),
      interface_(Interface::named(plan.interface.empty() ? local.interface() : plan.interface)),
      claim_(checked(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), "open a socket")),
      place_{{0, interface_.mac, 0, Family::mac},
             static_cast<std::uint32_t>(local.endpoint().low),
             interface_.mtu},
      gaps_(plan) {
  if (interface_.loopback) {
    place_.address.low = kLocallyAdministered | place_.host;  // it has no address of its own
  } else if (open_mx_loaded()) {
    fail("Open-MX is loaded here, and would take these frames for its own; use 'fabprobe ping mxlnd'");
  }
  place_.address.port = claim_endpoint(claim_, place_.address, plan.version);
}

void Station::meet(const MxPlace& partner, std::uint32_t version) {
  if ((partner.address.low & kGroupAddress) != 0)
    fail("the peer gave the group address {} as its own", partner.address.host_text());
  if (partner.address.same_host(place_.address)) {
    fail("both ends have the address {}; on one host, use --local", partner.address.host_text());
  }
  config_ = {.mx = {.endpoint = static_cast<std::uint8_t>(place_.address.port),
                    .partner_endpoint = static_cast<std::uint8_t>(partner.address.port),
                    .key = mxlnd::kMagic,
                    .build = MxBuild::for_mtu(std::min(place_.mtu, partner.mtu))},
             .nid = lnet::Nid::mx(place_.host),
             .peer_nid = lnet::Nid::mx(partner.host),
             .version = static_cast<std::uint16_t>(version),
             .queue_depth = plan_.queue_depth,
             .checksum = plan_.checksum};
  link_.emplace(interface_, place_.address.low, partner.address.low);
  restart();
}

void Station::restart() {
  if (node_) before_restart_ = tally();
  config_.mx.session = std::random_device()() >> 1;  // never kNoSession
  config_.incarnation = static_cast<std::uint64_t>(std::chrono::system_clock::now().time_since_epoch() / 1us);
  node_.emplace(
      config_, [this](const mxoe::Packet& packet) { link_->send(packet); }, service_);
}

void Station::step(Instant until) {
  // What has arrived comes first: after a stall, it acknowledges what the timers would send again.
  auto packet = link_->receive(now());
  if (!packet) packet = link_->receive(std::min(until, node_->mx().tick(now())));
  if (!packet) return;
  const bool data = mxoe::is_sequenced(packet->type) || packet->type == mxoe::Type::pull_reply;
  if (data && --until_drop_ == 0) return start_dropping();
  node().mx().receive(*packet);
}

Node& Station::node() {
  node_->mx().set_time(now());
  return *node_;
}

Tally Station::tally() const {
  Tally sum = node_->tally();
  sum += before_restart_;
  return sum;
}

}  // namespace fabscope::probe
