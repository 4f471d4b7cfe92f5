#pragma once

#include <string>
#include <string_view>

#include "dissectors/core/base/byte_writer.h"
#include "dissectors/core/model/endpoint.h"

/// Builds frames layer by layer. Checksums are left zero, as offload leaves them.
namespace fabscope::test {

/// "10.0.0.1" or "fd00::1".
Endpoint endpoint(const std::string& address, std::uint16_t port = 0);
/// Ignores spaces.
Buffer from_hex(std::string_view digits);
Buffer operator+(Buffer head, const Buffer& tail);

struct IpOptions {
  std::uint16_t id = 0;
  std::size_t fragment_offset = 0;
  bool more_fragments = false;
};

Buffer udp(const Endpoint& src, const Endpoint& dst, Bytes payload);
Buffer tcp(const Endpoint& src, const Endpoint& dst, std::uint32_t seq, std::uint32_t ack, std::uint8_t flags,
           Bytes payload = {});
/// IPv4 or IPv6, by the endpoints' family.
Buffer ip(const Endpoint& src, const Endpoint& dst, std::uint8_t protocol, Bytes payload,
          IpOptions options = {});
Buffer ethernet(std::uint16_t ethertype, Bytes payload, std::uint64_t src_mac = 1, std::uint64_t dst_mac = 2);

Buffer ip_frame(const Endpoint& src, const Endpoint& dst, std::uint8_t protocol, Bytes payload,
                IpOptions options = {});
Buffer udp_frame(const Endpoint& src, const Endpoint& dst, Bytes payload, IpOptions options = {});
/// An ICMP destination-unreachable frame from `reporter` about `offender`, an IPv4 frame from `to`.
Buffer unreachable_frame(const Endpoint& reporter, const Endpoint& to, std::uint8_t code, Bytes offender);

}  // namespace fabscope::test
