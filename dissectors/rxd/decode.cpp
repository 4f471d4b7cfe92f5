#include "dissectors/rxd/decode.h"

#include <algorithm>

#include "dissectors/core/model/cursor.h"
#include "dissectors/rxd/fields.h"

namespace fabscope::rxd {
namespace {

// RXD has no magic number. What sets it apart is that ids and counters are far smaller than their fields.
constexpr std::uint64_t kPeerIds = 1 << 20;
constexpr std::uint64_t kSlots = 1 << 16;
constexpr std::uint64_t kSequenceNumbers = std::uint64_t{1} << 48;
constexpr std::uint16_t kSentFlags = 0x3b;
constexpr std::uint32_t kLastAtomicCode = 19;

constexpr std::size_t kRtsLength = 88;
constexpr std::size_t kControlLength = 32;
constexpr std::size_t kAddressLength = 32;

/// Compiled twice, so that the copy for the usual packet holds no trace of a tree and few checks of length.
template <bool kDescribes>
class Decoder {
 public:
  Decoder(Payload datagram, Layout layout, FieldTree* tree, Packet& packet)
      : in_(datagram, ByteOrder::little, kDescribes ? tree : nullptr),
        layout_(layout),
        length_(datagram.length),
        packet_(packet) {}

  void decode() {
    packet_.version = in_.u8(field.version);
    if (layout_.legacy) {
      legacy();
    } else {
      current();
    }
    if (in_.overran()) packet_.defect = "it is shorter than its headers";
    packet_.headers_cut = in_.cut();
    packet_.payload = in_.rest();
    if (in_.tree() != nullptr && !in_.overran()) describe_payload();
  }

 private:
  void require(bool holds, const char* defect) {
    if (!holds && in_.ok() && packet_.defect == nullptr) [[unlikely]] {
      packet_.defect = defect;
    }
  }
  void stale(std::size_t count) { in_.take(count, field.stale); }

  void current() {
    require(packet_.version == 1 || packet_.version == 2, "its version is neither 1 nor 2");
    packet_.type = Type{in_.u8(field.type)};
    require(is_known(packet_.type), "its type is unknown");
    require(length_ <= kLongestPacket, "it is longer than 4096 bytes");
    if (!is_known(packet_.type)) return in_.skip(kBaseHeader - 2);
    if (packet_.type == Type::rts || packet_.type == Type::cts) return handshake();

    if (packet_.type == Type::ack || (is_data(packet_.type) && packet_.version == 1)) {
      stale(2);
    } else {
      packet_.flags = in_.u16(field.flag_bits);
    }
    packet_.peer = in_.u32(field.peer);
    packet_.seq = in_.u64(packet_.type == Type::ack ? field.ack : field.seq);
    require(packet_.peer < kPeerIds, "its peer id is out of range");
    require(packet_.seq < kSequenceNumbers, "its sequence number is out of range");
    if (packet_.type == Type::ack) return ack();
    if (is_data(packet_.type)) return data();
    operation();
  }

  std::uint32_t peer_id(const Field& which) {
    const std::uint64_t id = in_.u64(which);
    require(id < kPeerIds, "a peer id is out of range");
    return static_cast<std::uint32_t>(id);
  }

  void handshake() {
    require(length_ == (packet_.type == Type::rts ? kRtsLength : kControlLength),
            "its length is wrong for its type");
    stale(kBaseHeader - 2);
    packet_.rts_id = peer_id(field.rts_addr);
    if (packet_.type == Type::cts) {
      packet_.cts_id = peer_id(field.cts_addr);
      return;
    }
    const auto zero = [](Payload part) {
      return std::ranges::all_of(part.captured, [](std::uint8_t byte) { return byte == 0; });
    };
    const Payload address = in_.rest().first(kAddressLength);
    require((address.cut() || !zero(address)) && zero(in_.rest().from(kAddressLength)),
            "its source is no address");
  }

  void ack() {
    require(length_ == kControlLength, "its length is wrong for its type");
    stale(4);
    packet_.window = in_.u32(field.ack_window);
    require(packet_.window < kSlots, "its window is out of range");
    if (in_.has(8)) stale(8);
  }

  void data() {
    require(length_ > kControlLength, "it carries no data");
    require((packet_.flags & ~kTagHeader) == 0, "its flags do not belong on data");
    packet_.tx_id = in_.u32(field.tx_id);
    require(packet_.tx_id < kSlots, "a slot number is out of range");
    require(in_.u32(field.rx_id) < kSlots, "a slot number is out of range");
    packet_.segment = in_.u64(field.seg_no);
    require(packet_.segment <= packet_.seq, "its segment number is above its sequence number");
  }

  void sar() {
    packet_.size = in_.u64(field.size);
    packet_.segments = in_.u64(field.num_segs);
    packet_.tx_id = in_.u32(field.tx_id);
    packet_.regions = in_.u8(field.iov_count);
    require(packet_.tx_id < kSlots, "a slot number is out of range");
    require(is_message(packet_.type) ? packet_.regions == 0
                                     : packet_.regions >= 1 && packet_.regions <= kMostRegions,
            "its region count is wrong for its type");
    stale(3);
  }

  void regions() {
    if (!packet_.has_sar()) packet_.regions = 1;
    for (std::size_t index = 0; index < std::min<std::size_t>(packet_.regions, kMostRegions); ++index) {
      in_.open(field.iov);
      const Region region{in_.u64(field.addr), in_.u64(field.len), in_.u64(field.key)};
      in_.close();
      if (index == 0) packet_.region = region;
    }
  }

  void operation() {
    const Type type = packet_.type;
    require((packet_.flags & ~kSentFlags) == 0, "it has flags that are never sent");
    require(((packet_.flags & kTagHeader) != 0) == (type == Type::tagged),
            "its tag flag disagrees with its type");
    require(packet_.has_sar() || !wants_reply(type), "it lacks the SAR header that its type needs");

    if (packet_.has_sar() && packet_.version == 1) sar();
    if ((packet_.flags & kTagHeader) != 0) packet_.tag = in_.u64(field.tag);
    if ((packet_.flags & kRemoteCqData) != 0) packet_.cq_data = in_.u64(field.cq_data);
    if (packet_.has_sar() && packet_.version != 1) sar();
    if (!is_message(type)) regions();
    if (is_atomic(type)) {
      const std::uint32_t datatype = in_.u32(field.datatype);
      const std::uint32_t atomic_op = in_.u32(field.atomic_op);
      require(datatype <= kLastAtomicCode && atomic_op <= kLastAtomicCode,
              "its atomic type or operation is unknown");
      packet_.datatype = static_cast<std::uint8_t>(datatype);
      packet_.atomic_op = static_cast<std::uint8_t>(atomic_op);
    }

    if (type == Type::read_req) require(in_.remaining() == 0, "a read request carries data");
    if (!packet_.has_sar()) {
      packet_.size = in_.remaining();
    } else if (is_message(type)) {
      require(packet_.segments >= 2 && packet_.size > in_.remaining(),
              "its SAR header describes a single packet");
    }
  }

  void legacy() {
    enum : std::uint8_t { connreq = 0, start_data = 2, data = 3 };
    require(packet_.version == 2, "its version is not 2");
    packet_.type = Type::legacy;
    const std::uint8_t type = packet_.legacy_type = in_.u8(field.legacy_type);
    in_.derived(field.type, 1, static_cast<std::uint8_t>(Type::legacy));
    require(!name_of(kLegacyTypeNames, type).empty(), "its type is unknown");
    const std::size_t seg_size = in_.u16(field.seg_size);
    const std::size_t body = type == start_data                ? kControlLength + seg_size
                             : type == connreq || type == data ? seg_size
                                                               : 0;
    require(length_ == kControlLength + body, "its length is wrong for its type");
    packet_.segment = in_.u32(field.seg_no);
    packet_.peer = peer_id(field.conn_id);
    packet_.seq = in_.u64(field.msg_id);
    in_.u64(field.rx_key);
    if (type != start_data) return;
    require(in_.u8() == 2, "its second header's version is not 2");
    in_.skip(1);
    in_.u8(field.legacy_op);
    in_.skip(5);
    packet_.size = in_.u64(field.size);
    packet_.cq_data = in_.u64(field.cq_data);
    packet_.tag = in_.u64(field.tag);
  }

  void describe_payload() {
    const std::size_t start = in_.offset();
    if (packet_.type == Type::rts) {
      const auto source =
          decode_source(in_.take(in_.remaining()), layout_.verbs ? Family::gid_qp : Family::ipv4);
      if (source) in_.derived_text(field.source, start, source->text());
      return;
    }
    if (packet_.type == Type::ack) return;
    const bool two_arrays = packet_.type == Type::atomic_compare;
    in_.take(in_.remaining() / (two_arrays ? 2 : 1), field.payload);
    in_.take(in_.remaining(), field.compare);
  }

  Cursor in_;
  Layout layout_;
  std::size_t length_;
  Packet& packet_;
};

[[gnu::noinline]] void decode_in_general(const Payload& datagram, Layout layout, FieldTree* tree,
                                         Packet& packet) {
  Decoder<true>(datagram, layout, tree, packet).decode();
}

std::optional<Endpoint> decode_socket_address(Cursor in) {
  constexpr std::uint16_t kInet = 2, kLinuxInet6 = 10;
  const std::uint16_t family = in.u16();
  in.set_order(ByteOrder::big);
  const std::uint16_t port = in.u16();
  const std::uint32_t address_or_flow = in.u32();
  Endpoint source{0, address_or_flow, port, Family::ipv4};
  if (family == kLinuxInet6) source = {in.u64(), in.u64(), port, Family::ipv6};
  if (!in.ok() || (family != kInet && family != kLinuxInet6)) return std::nullopt;
  return source;
}

}  // namespace

/// Never written, and not const only so that GCC copies it: a blank Packet it would clear with a slow `rep
/// stos`.
constinit Packet blank_packet;

[[gnu::flatten]] Packet decode(const Payload& datagram, Layout layout, FieldTree* tree) {
  Packet packet = blank_packet;
  if (tree == nullptr && std::min(datagram.captured.size(), datagram.length) >= kControlLength) [[likely]] {
    Decoder<false>(datagram, layout, tree, packet).decode();
  } else {
    decode_in_general(datagram, layout, tree, packet);
  }
  return packet;
}

std::optional<Endpoint> decode_source(Payload address, Family as) {
  if (as == Family::ipv4 || as == Family::ipv6) return decode_socket_address({address, ByteOrder::little});
  Cursor in(address, ByteOrder::big);
  Endpoint source{in.u64(), in.u64(), 0, Family::gid_qp};
  in.set_order(ByteOrder::little);
  source.port = in.u32();
  const std::uint16_t lid = in.u16();
  if (!in.ok()) return std::nullopt;
  if (as == Family::lid_qp) return Endpoint{0, lid, source.port, as};
  const bool maps_ipv4 = source.high == 0 && source.low >> 32 == 0xffff;
  if (as == Family::ipv4_qp && maps_ipv4) return Endpoint{0, source.low & 0xffffffff, source.port, as};
  return source;
}

}  // namespace fabscope::rxd
