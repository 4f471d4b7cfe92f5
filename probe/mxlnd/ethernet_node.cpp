#include "probe/mxlnd/ethernet_node.h"

#include <sys/un.h>

#include "probe/base/error.h"

namespace fabscope::probe {
namespace {

constexpr std::uint64_t kGroupAddress = std::uint64_t{1} << 40;
constexpr std::uint64_t kLocallyAdministered = std::uint64_t{2} << 40;

/// Reserves a free MX endpoint number by binding an abstract Unix socket, so that no two runs share one.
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

void MxLocation::write(ControlMessage& message) const {
  message.set("mac", address.low).set("endpoint", address.port).set("host", host).set("mtu", mtu);
}

MxLocation MxLocation::read(const ControlMessage& message) {
  const auto endpoint = static_cast<std::uint32_t>(message.number("endpoint", 0, kMxEndpoints - 1));
  return {{0, message.number("mac", 0, UINT64_MAX >> 16), endpoint, Family::mac},
          static_cast<std::uint32_t>(message.number("host", 0, UINT32_MAX)),
          message.number("mtu")};
}

EthernetNode::EthernetNode(const Plan& plan, const Address& local, Node::Service& service)
    : plan_(plan),
      service_(service),
      interface_(Interface::named(plan.interface.empty() ? local.interface() : plan.interface)),
      claim_(checked(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), "open a socket")),
      location_{{0, interface_.mac, 0, Family::mac},
                static_cast<std::uint32_t>(local.endpoint().low),
                interface_.mtu},
      gaps_(plan) {
  if (interface_.loopback) {
    location_.address.low = kLocallyAdministered | location_.host;  // it has no address of its own
  } else if (open_mx_loaded()) {
    fail("Open-MX is loaded here, and would take these frames for its own; use 'fabprobe ping mxlnd'");
  }
  location_.address.port = claim_endpoint(claim_, location_.address, plan.version);
}

void EthernetNode::set_peers(const MxLocation& partner, std::uint32_t version) {
  if ((partner.address.low & kGroupAddress) != 0)
    fail("the peer gave the group address {} as its own", partner.address.host_text());
  if (partner.address.same_host(location_.address)) {
    fail("both ends have the address {}; on one host, use --local", partner.address.host_text());
  }
  config_ = {.mx = {.endpoint = static_cast<std::uint8_t>(location_.address.port),
                    .partner_endpoint = static_cast<std::uint8_t>(partner.address.port),
                    .key = mxlnd::kMagic,
                    .build = MxBuild::for_mtu(std::min(location_.mtu, partner.mtu))},
             .nid = lnet::Nid::mx(location_.host),
             .peer_nid = lnet::Nid::mx(partner.host),
             .version = static_cast<std::uint16_t>(version),
             .queue_depth = plan_.queue_depth,
             .checksum = plan_.checksum};
  link_.emplace(interface_, location_.address.low, partner.address.low);
  restart();
}

void EthernetNode::restart() {
  if (node_) before_restart_ = counters();
  config_.mx.session = std::random_device()() >> 1;  // never kNoSession
  config_.incarnation = static_cast<std::uint64_t>(std::chrono::system_clock::now().time_since_epoch() / 1us);
  node_.emplace(
      config_, [this](const mxoe::Packet& packet) { link_->send(packet); }, service_);
}

void EthernetNode::step(Instant until) {
  // What has arrived comes first: after a stall, it acknowledges what the timers would send again.
  auto packet = link_->receive(now());
  if (!packet) packet = link_->receive(std::min(until, node_->mx().tick(now())));
  if (!packet) return;
  const bool data = mxoe::is_sequenced(packet->type) || packet->type == mxoe::Type::pull_reply;
  if (data && --until_drop_ == 0) return start_dropping();
  node().mx().receive(*packet);
}

Node& EthernetNode::node() {
  node_->mx().set_time(now());
  return *node_;
}

Counters EthernetNode::counters() const {
  Counters sum = node_->counters();
  sum += before_restart_;
  return sum;
}

}  // namespace fabscope::probe
