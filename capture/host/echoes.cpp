#include "capture/host/echoes.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <ctime>
#include <memory>
#include <string_view>
#include <thread>

#include <linux/errqueue.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "capture/host/deadline.h"
#include "capture/host/descriptor.h"
#include "capture/host_identity.h"
#include "dissectors/core/base/time.h"

namespace fabscope::capture {
namespace {

// A kernel sends one host six ICMP errors at once, and then one a second. So echoes stop once they are
// answered, and last long enough for two more answers even if someone else has used up the six.
constexpr int kEchoRounds = 7;
constexpr auto kEchoInterval = 400ms;
constexpr std::uint32_t kEnoughShortAnswers = 3;
constexpr int kMaxIpPacket = 65535;
// Unassigned, and below any that a job can bind or be given.
constexpr std::array<std::uint16_t, 4> kEchoPorts{4, 6, 8, 10};
constexpr std::string_view kEchoText = "fabwhy echo. ";

using AddressInfo = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

AddressInfo parse_address(const std::string& text, std::uint16_t port) {
  addrinfo hints{};
  hints.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV;
  hints.ai_socktype = SOCK_DGRAM;
  addrinfo* found = nullptr;
  if (getaddrinfo(text.c_str(), std::to_string(port).c_str(), &hints, &found) != 0) found = nullptr;
  return {found, freeaddrinfo};
}

/// Echoes of one size to one address. An ICMP error need not quote any payload, so each size has its own
/// socket.
class EchoSocket {
 public:
  EchoSocket(const std::string& address, std::uint16_t port)
      : address_(address), target_(parse_address(address, port)) {
    if (!target_) return;
    socket_ = Descriptor(socket(target_->ai_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    set(ipv6() ? IPV6_RECVERR : IP_RECVERR, 1);
    set(ipv6() ? IPV6_MTU_DISCOVER : IP_MTU_DISCOVER, IP_PMTUDISC_DO);
  }

  bool usable() const { return socket_.get() >= 0; }

  /// Returns the packet's size. One that the host's own route or firewall refuses is as lost as any other.
  std::uint32_t send_echo(bool full_size) {
    if (connect(socket_.get(), target_->ai_addr, target_->ai_addrlen) != 0) return 0;
    const int headers = ipv6() ? 48 : 28;
    int size = headers + static_cast<int>(kEchoText.size());
    // Asked each time, since a router's answer lowers it.
    socklen_t length = sizeof size;
    if (full_size) getsockopt(socket_.get(), level(), ipv6() ? IPV6_MTU : IP_MTU, &size, &length);
    size = std::min(size, kMaxIpPacket);
    std::string payload(static_cast<std::size_t>(size - headers), '.');
    payload.replace(0, kEchoText.size(), kEchoText);
    send(socket_.get(), payload.data(), payload.size(), 0);
    return static_cast<std::uint32_t>(size);
  }

  std::uint32_t take_answers() {
    std::uint32_t answers = 0;
    for (;;) {
      alignas(cmsghdr) std::array<char, 256> control{};
      msghdr message{};
      message.msg_control = control.data();
      message.msg_controllen = control.size();
      if (recvmsg(socket_.get(), &message, MSG_ERRQUEUE) < 0) return answers;
      const cmsghdr* header = CMSG_FIRSTHDR(&message);
      if (header != nullptr && is_answer(CMSG_DATA(header))) ++answers;
    }
  }

 private:
  bool ipv6() const { return target_->ai_family == AF_INET6; }
  int level() const { return ipv6() ? IPPROTO_IPV6 : IPPROTO_IP; }
  void set(int option, int value) { setsockopt(socket_.get(), level(), option, &value, sizeof value); }

  /// The port is closed, or the peer's own firewall refuses it: either way the echo has arrived.
  bool is_answer(const unsigned char* data) const {
    const auto* error = reinterpret_cast<const sock_extended_err*>(data);
    if (error->ee_origin != SO_EE_ORIGIN_ICMP && error->ee_origin != SO_EE_ORIGIN_ICMP6) return false;
    const std::string sender = address_text(reinterpret_cast<const sockaddr*>(error + 1));
    return error->ee_errno == ECONNREFUSED || (error->ee_errno != EMSGSIZE && sender == address_);
  }

  std::string address_;
  AddressInfo target_;
  Descriptor socket_;
};

struct EchoPeer {
  hosts::Echo counts;
  EchoSocket short_socket;
  EchoSocket full_socket;
};

}  // namespace

bool is_ip_address(const std::string& text) {
  return text.find_first_of(".:") != std::string::npos && parse_address(text, 0) != nullptr;
}

std::vector<hosts::Echo> send_echoes(const std::vector<std::string>& addresses,
                                     const std::set<std::uint16_t>& ports_in_use) {
  const auto* port =
      std::ranges::find_if(kEchoPorts, [&](std::uint16_t each) { return !ports_in_use.contains(each); });
  std::vector<EchoPeer> peers;
  for (const std::string& address : addresses) {
    if (port == kEchoPorts.end() || peers.size() == kMaxEchoPeers) break;
    EchoPeer peer{{}, {address, *port}, {address, *port}};
    peer.counts.address = address;
    if (peer.short_socket.usable() && peer.full_socket.usable()) peers.push_back(std::move(peer));
  }
  const auto unanswered = [](const EchoPeer& peer) { return peer.counts.full_answered == 0; };
  for (int round = 0; round < kEchoRounds && std::ranges::any_of(peers, unanswered); ++round) {
    for (EchoPeer& peer : peers) {
      if (!unanswered(peer)) continue;
      // The full one goes first: if the peer may send only one error, it must not go to the short one.
      peer.counts.size = peer.full_socket.send_echo(true);
      ++peer.counts.full_sent;
      if (peer.counts.short_answered >= kEnoughShortAnswers) continue;
      peer.short_socket.send_echo(false);
      ++peer.counts.short_sent;
    }
    std::this_thread::sleep_for(kEchoInterval);
    for (EchoPeer& peer : peers) {
      peer.counts.short_answered += peer.short_socket.take_answers();
      peer.counts.full_answered += peer.full_socket.take_answers();
    }
  }
  std::vector<hosts::Echo> echoes;
  echoes.reserve(peers.size());
  for (const EchoPeer& peer : peers) echoes.push_back(peer.counts);
  return echoes;
}

}  // namespace fabscope::capture
