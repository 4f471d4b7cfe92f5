#include "probe/base/interface.h"

#include <net/ethernet.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <sys/ioctl.h>

#include "probe/base/error.h"
#include "probe/base/socket.h"

namespace fabscope::probe {

Interface Interface::named(const std::string& name) {
  Interface found{name, static_cast<int>(if_nametoindex(name.c_str()))};
  if (found.index == 0) fail("no interface '{}'; 'fabprobe devices' lists them", name);
  const Socket handle(checked(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "open a socket"));
  const auto ask = [&](unsigned long question) {
    ifreq request{};
    name.copy(request.ifr_name, IFNAMSIZ - 1);
    checked(ioctl(handle.descriptor(), question, &request), "inspect an interface");
    return request;
  };
  found.mtu = static_cast<std::size_t>(ask(SIOCGIFMTU).ifr_mtu);
  found.up = (ask(SIOCGIFFLAGS).ifr_flags & IFF_UP) != 0;
  const sockaddr hardware = ask(SIOCGIFHWADDR).ifr_hwaddr;
  found.loopback = hardware.sa_family == ARPHRD_LOOPBACK;
  found.ethernet = found.loopback || hardware.sa_family == ARPHRD_ETHER;
  for (const char byte : std::span(hardware.sa_data, ETH_ALEN)) {
    found.mac = found.mac << 8 | static_cast<std::uint8_t>(byte);
  }
  return found;
}

}  // namespace fabscope::probe
