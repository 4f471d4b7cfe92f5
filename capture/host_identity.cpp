#include "capture/host_identity.h"

#include <algorithm>
#include <array>
#include <cstring>

#include <arpa/inet.h>
#include <ifaddrs.h>

#include "capture/writer.h"
#include "dissectors/core/base/text.h"

namespace fabscope::capture {

std::string address_text(int family, const void* address) {
  if (family == AF_INET6) {
    in6_addr whole{};
    std::memcpy(&whole, address, sizeof whole);
    if (IN6_IS_ADDR_V4MAPPED(&whole)) return address_text(AF_INET, &whole.s6_addr[12]);
  }
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(family, address, text.data(), text.size());
  return text.data();
}

std::string address_text(const sockaddr* address) {
  const int family = address != nullptr ? address->sa_family : AF_UNSPEC;
  if (family == AF_INET)
    return address_text(family, &reinterpret_cast<const sockaddr_in*>(address)->sin_addr);
  if (family == AF_INET6)
    return address_text(family, &reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr);
  return {};
}

hosts::HostReport this_host() {
  hosts::HostReport report;
  report.host = escaped(expand_host("{host}"));
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return report;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const std::string text = address_text(entry->ifa_addr);
    if (!text.empty() && !text.starts_with("127.") && text != "::1" && !text.starts_with("fe80:"))
      report.addresses.push_back(text);
  }
  freeifaddrs(first);
  std::ranges::sort(report.addresses, {}, [](const std::string& address) {
    return std::pair(address.find(':') != std::string::npos, address);
  });
  return report;
}

}  // namespace fabscope::capture
