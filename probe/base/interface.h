#pragma once

#include <cstdint>
#include <string>

namespace fabscope::probe {

/// A network interface's link-layer properties.
struct Interface {
  std::string name;
  int index = 0;
  std::uint64_t mac = 0;
  std::size_t mtu = 0;
  bool loopback = false;
  bool ethernet = false;  ///< loopback has Ethernet headers too
  bool up = false;

  /// Fails if there is none.
  static Interface named(const std::string& name);
};

}  // namespace fabscope::probe
