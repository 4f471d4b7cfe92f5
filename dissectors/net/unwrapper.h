#pragma once

#include <cstdint>
#include <optional>

#include "dissectors/core/model/transport.h"
#include "dissectors/core/track/publisher.h"
#include "dissectors/net/duplicate_filter.h"
#include "dissectors/net/fragments.h"

namespace fabscope::net {

struct Segment {
  static constexpr std::uint8_t kFin = 0x01, kSyn = 0x02, kRst = 0x04, kAck = 0x10;

  const Datagram& data;  ///< the bytes behind the TCP header
  std::uint32_t seq;
  std::uint32_t ack;
  std::uint16_t window;
  std::uint8_t flags;
};

/// What lies behind an ERF header of this type; LinkType::unknown for what is not unwrapped.
LinkType erf_link_type(std::uint8_t erf_type);

/// Takes frames from the link layer down to the innermost transport payload, each transmission once.
class Unwrapper {
 public:
  class Receiver {
   public:
    virtual ~Receiver() = default;
    virtual void on_datagram(const Datagram& datagram) = 0;
    virtual void on_segment(const Segment& segment) = 0;
    virtual void on_unreachable(const Unreachable& error) = 0;
  };

  Unwrapper(Publisher& out, Receiver& receiver) : out_(out), receiver_(receiver), fragments_(out) {}

  void unwrap(const Frame& frame, PacketRef packet);
  void finish() { fragments_.finish(); }

  std::uint64_t duplicates() const { return duplicates_; }
  std::uint64_t incomplete_datagrams() const { return fragments_.incomplete(); }
  /// The IP id of what is being delivered.
  std::uint16_t ip_id() const { return static_cast<std::uint16_t>(ip_id_); }

 private:
  struct IpPacket {
    std::uint8_t protocol = 0;
    std::uint32_t id = 0;
    std::size_t fragment_offset = 0;
    bool more_fragments = false;
    Payload payload;
  };

  // unwrap_link.cpp
  void link(LinkType type, Payload data);
  void ethernet(const Payload& data);
  void cooked(LinkType type, Payload data);
  void erf(Payload data);
  void by_ethertype(std::uint16_t ethertype, const Payload& data);
  bool udp_tunnel(Payload data);
  void gre(Payload data);

  // unwrap_ip.cpp
  static std::optional<IpPacket> read_ip(const Payload& data, Endpoint& src, Endpoint& dst);
  static std::optional<IpPacket> read_ipv6(const Payload& data, Endpoint& src, Endpoint& dst);
  void ip(const Payload& data);
  std::optional<Payload> reassemble(IpPacket packet);
  void transport(std::uint8_t protocol, const Payload& data);
  void udp(const Payload& data);
  void tcp(const Payload& data);
  void icmp(Payload data);

  // unwrap_infiniband.cpp
  void infiniband(Payload data);
  void global_route(Payload data);
  bool base_transport(Payload data);

  /// Notes another layer around the packet. False past any sensible depth.
  bool enter(std::uint64_t wrapping) {
    vantage_ = mix(vantage_, wrapping);
    return ++depth_ <= kDeepest;
  }
  /// Asked once a record, at the innermost layer that it holds whole.
  [[gnu::always_inline]] bool is_duplicate(Payload transport, std::size_t checksum_offset = 64) {
    if (reassembled_) return false;
    const std::uint64_t seed = mix(datagram_.src.fold() + (std::uint64_t{ip_id_} << 32),
                                   datagram_.dst.fold() + (std::uint64_t{transport.length} << 48));
    const bool seen = duplicate_filter_.seen_before(
        {fingerprint(seed, transport, checksum_offset), mix(datagram_.src.low, datagram_.dst.low), vantage_,
         datagram_.src.family == Family::ipv4 ? ip_id_ : 0, datagram_.packet.time});
    duplicates_ += seen ? 1 : 0;
    return seen;
  }
  /// Makes `payload`, which lies within the frame or the reassembled datagram, the datagram's.
  void locate(Payload payload) {
    datagram_.payload = payload;
    datagram_.hash = flow_hash(datagram_.src, datagram_.dst);
    const auto offset = static_cast<std::size_t>(payload.captured.data() - base_);
    if (reassembled_) [[unlikely]] {
      extents_.clear();
      append_extents(*reassembled_, offset, payload.captured.size(), extents_);
      datagram_.extents = extents_;
      return;
    }
    extent_ = {datagram_.packet.id, static_cast<std::uint32_t>(offset),
               static_cast<std::uint32_t>(payload.captured.size())};
    datagram_.extents = {&extent_, 1};
  }
  void deliver(Carrier carrier, Payload payload) {
    datagram_.carrier = carrier;
    locate(payload);
    receiver_.on_datagram(datagram_);
  }

  static constexpr int kDeepest = 16;
  static constexpr std::uint32_t kVxlanPort = 4789, kLinuxVxlanPort = 8472, kGenevePort = 6081,
                                 kRocePort = 4791;

  Publisher& out_;
  Receiver& receiver_;
  DuplicateFilter duplicate_filter_;
  Fragments fragments_;
  std::uint64_t duplicates_ = 0;

  // The frame being unwrapped. Each layer overwrites the addresses of the one around it.
  Datagram datagram_;
  const std::uint8_t* base_ = nullptr;
  std::optional<Extents> reassembled_;
  std::uint64_t vantage_ = 0;
  std::uint32_t ip_id_ = 0;
  int depth_ = 0;
  Extent extent_;
  std::vector<Extent> extents_;
};

}  // namespace fabscope::net
