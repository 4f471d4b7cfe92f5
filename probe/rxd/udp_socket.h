#pragma once

#include <cstdint>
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
  /// Packets that found the receive buffer full, or that the filter refused.
  std::uint64_t drops() const;
  /// Lets in the packets of `peer`, and from anyone else only an RTS, as `fabprobe ping` sends. libfabric
  /// crashes on a packet with an unknown peer id. It also answers an RTS at whatever address the RTS names,
  /// so that must be the sender's.
  void admit(const Address& peer);
  /// Discards every packet that takes this sequence number, until the next call.
  void discard(std::uint64_t seq);

 private:
  UdpSocket(int descriptor, const Address& address) : descriptor_(descriptor), address_(address) {}
  void attach_filter() const;

  int descriptor_;
  Address address_;
  std::optional<Address> peer_;  ///< nothing is let in until it is known
  std::optional<std::uint64_t> discarded_seq_;
};

}  // namespace fabscope::probe
