#pragma once

#include <optional>
#include <string>

#include "probe/base/address.h"

namespace fabscope::probe {

/// The socket beneath libfabric's udp provider, which RXD does not hand out. With it a peer can sleep until a
/// packet comes, read the kernel's count of drops, and lose packets without privileges.
class UdpSocket {
 public:
  /// The one in this process at a libfabric address; empty if the provider has none.
  static std::optional<UdpSocket> find(const std::string& name);

  int descriptor() const { return descriptor_; }
  const Address& address() const { return address_; }
  /// Packets that found the receive buffer full, or that discard() chose.
  std::uint64_t drops() const;
  /// Discards every packet that takes this sequence number, until the next call.
  void discard(std::uint64_t seq) const;

 private:
  UdpSocket(int descriptor, const Address& address) : descriptor_(descriptor), address_(address) {}

  int descriptor_;
  Address address_;
};

}  // namespace fabscope::probe
