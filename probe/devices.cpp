#include "probe/devices.h"

#include <fmt/ranges.h>

#include "capture/live.h"
#include "probe/base/error.h"
#include "probe/base/interface.h"
#include "probe/base/socket.h"
#include "probe/namespaces.h"
#include "probe/rxd/generator.h"

namespace fabscope::probe {
namespace {

Table interface_table() {
  Table table{"Interfaces", {"name", "state", "mtu", "mac", "addresses"}};
  for (const capture::Device& device : value_of(capture::list_devices())) {
    const auto link = attempt([&] { return Interface::named(device.name); });
    if (!link) continue;  // libpcap also lists sources that are no interface, such as "any"
    table.rows.push_back(
        {device.name,
         !device.up       ? "down"
         : device.running ? "up"
                          : "no carrier",
         link->mtu, link->ethernet ? Value(Endpoint{0, link->mac, 0, Family::mac}.host_text()) : Value(),
         fmt::format("{}", fmt::join(device.addresses, " "))});
  }
  return table;
}

Table provider_table() {
  Table table{"Providers of libfabric " + libfabric_version(), {"provider", "domain"}};
  for (const Provider& provider : list_providers()) table.rows.push_back({provider.name, provider.domain});
  return table;
}

/// Each right is tried out, since capabilities, sysctls and security modules can all deny it.
Table rights_table() {
  const bool raw = Socket(socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0)).descriptor() >= 0;
  const bool namespaces = may_make_namespaces();
  return {
      "Rights",
      {"right", "held", "for", "remedy"},
      {{"raw frames", raw, "mxlnd, ping mxlnd, -w",
        raw ? "" : "sudo, or 'setcap cap_net_raw+ep' on fabprobe"},
       {"network namespaces", namespaces, "selftest", namespaces ? "" : "sudo, or allow user namespaces"}}};
}

}  // namespace

Result<Inventory> take_inventory() {
  return attempt([] {
    Table rights = rights_table();  // forks, so before libfabric can start a thread
    return Inventory{interface_table(), provider_table(), std::move(rights)};
  });
}

}  // namespace fabscope::probe
