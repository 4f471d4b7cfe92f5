#include "probe/mesh/peer_policy.h"

#include <random>

#include "probe/base/error.h"

namespace fabscope::probe {

Socket listen_as_member(const Address& host) {
  constexpr std::uint32_t kPorts = kLastMeshPort - kFirstMeshPort + 1;
  // From a random port on, so that a member of a run that has just ended does not find a new run there.
  const std::uint32_t first = std::random_device()() % kPorts;
  for (std::uint32_t tried = 1;; ++tried) {
    const auto port = static_cast<std::uint16_t>(kFirstMeshPort + (first + tried) % kPorts);
    auto listener = attempt([&] { return Socket::listen_at(host.with_port(port)); });
    if (listener || tried == kPorts) return value_of(std::move(listener));
  }
}

void check_member_address(const Address& member, const Address& client, const Address& server) {
  const auto refuse = [&](std::string_view reason) {
    fail("{} cannot be a member of this run: {}", member.text(), reason);
  };
  if (member.family() != server.family()) refuse("it is of another IP version");
  if (!member.is_unicast()) refuse("it is not the address of one host");
  if (member.is_link_local() && !client.is_link_local()) refuse("it is link-local, and the client is not");
  if (member.is_on_this_host() && !member.same_host(server) && !client.is_on_this_host())
    refuse("it is on the server's own host, and the client is not");
  if (member.port() < kFirstMeshPort || member.port() > kLastMeshPort)
    refuse(fmt::format("members listen on ports {} to {}", kFirstMeshPort, kLastMeshPort));
}

}  // namespace fabscope::probe
