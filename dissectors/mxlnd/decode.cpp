#include "dissectors/mxlnd/decode.h"

#include "dissectors/lnet/decode.h"
#include "dissectors/mxlnd/checksum.h"
#include "dissectors/mxlnd/fields.h"

namespace fabscope::mxlnd {
namespace {

constexpr std::uint32_t kSwappedMagic = __builtin_bswap32(kMagic);

/// Compiled twice, so that decoding without a tree has no checks for one.
template <bool kDescribes>
class Decoder {
 public:
  Decoder(Payload message, FieldTree* tree, Packet& packet)
      : in_(message, ByteOrder::little, kDescribes ? tree : nullptr), message_(message), packet_(packet) {}

  [[gnu::flatten]] void decode() {
    const Match match = packet_.match;
    in_.derived(field.type, 0, static_cast<std::uint8_t>(match.type));
    if (match.error != 0) in_.derived(field.error, 0, match.error);
    in_.derived(field.cookie, 0, match.cookie);
    require(is_known(match.type), "its type is unknown");
    if (!match.has_header()) {
      packet_.payload = in_.take(message_.length, field.data);
      return;
    }
    if (header()) body();
    if (in_.overran() && packet_.defect == nullptr) packet_.defect = "it is shorter than its headers";
  }

 private:
  void require(bool holds, const char* defect) {
    if (!holds && in_.ok() && packet_.defect == nullptr) [[unlikely]] {
      packet_.defect = defect;
    }
  }
  void reached(Captured captured) {
    if (in_.ok()) packet_.captured = captured;
  }

  /// Returns whether the body can be decoded.
  bool header() {
    packet_.captured = Captured::nothing;
    if (Cursor(message_, ByteOrder::little).u32() == kSwappedMagic) packet_.order = ByteOrder::big;
    in_.set_order(packet_.order);
    require(in_.u32(field.magic) == kMagic, "its magic is wrong");
    if (packet_.defect != nullptr) return false;
    in_.derived(field.big_endian, 0, packet_.order == ByteOrder::big);
    packet_.version = in_.u16(field.version);
    require(packet_.version >= 1 && packet_.version <= 3, "its version is not 1, 2 or 3");
    require(Type{in_.u8(field.header_type)} == packet_.match.type, "its type differs from its match bits");
    if (packet_.defect != nullptr) return false;
    packet_.credits = in_.u8(field.returned);
    reached(Captured::credits);

    length_ = in_.u32(field.nob);
    require(length_ <= message_.length, "its length field exceeds the message");
    if (const std::uint32_t sum = in_.u32(field.cksum); sum != 0) {
      packet_.checksum = verify_checksum(message_.first(length_), sum);
      in_.derived(field.cksum_status, kChecksumOffset, static_cast<std::uint8_t>(packet_.checksum));
    }
    packet_.src = lnet::read_nid(in_, field.src_nid);
    require(packet_.src.bits != Nid::kAny, "its source NID is the wildcard");
    packet_.src_stamp = in_.u64(field.src_stamp);
    packet_.dst = lnet::read_nid(in_, field.dst_nid);
    packet_.dst_stamp = in_.u64(field.dst_stamp);
    reached(Captured::names);
    if (packet_.version < 3) in_.u64(field.seq);
    return true;
  }

  void lnet_header(bool payload_follows) {
    // Passing a copy lets the compiler keep in_ in registers.
    Cursor rest = in_;
    packet_.lnet = lnet::decode(rest, payload_follows);
    in_.skip(lnet::kHeaderLength);
  }

  void body() {
    switch (packet_.match.type) {
      case Type::conn_req:
      case Type::conn_ack:
        packet_.queue_depth = in_.u32(field.queue_depth);
        packet_.eager_size = in_.u32(field.eager_size);
        break;
      case Type::eager:
        lnet_header(true);
        packet_.payload = in_.rest().first(packet_.lnet.payload_length);
        require(packet_.lnet.payload_length <= in_.remaining(), "its LNet payload exceeds the message");
        break;
      case Type::put_req:
      case Type::get_req:
        lnet_header(false);
        in_.u64(field.request_cookie);
        break;
      case Type::put_ack:
        in_.u64(field.request_cookie);
        packet_.data_cookie = in_.u64(field.data_cookie);
        break;
      default: break;
    }
    require(length_ >= in_.offset(), "its length field is too small for its type");
    reached(Captured::all);
  }

  Cursor in_;
  Payload message_;
  std::size_t length_ = 0;
  Packet& packet_;
};

}  // namespace

Packet decode(std::uint64_t match, Payload message, FieldTree* tree) {
  Packet packet{.match = Match::of(match), .version = 0, .queue_depth = 0, .eager_size = 0};
  if (tree == nullptr) {
    Decoder<false>(message, tree, packet).decode();
  } else {
    Decoder<true>(message, tree, packet).decode();
  }
  return packet;
}

bool looks_like_mxlnd(std::uint64_t match, Payload message) {
  Cursor in(message, ByteOrder::little);
  const std::uint32_t magic = in.u32();
  in.skip(2);
  const Match parts = Match::of(match);
  return (magic == kMagic || magic == kSwappedMagic) && parts.has_header() && Type{in.u8()} == parts.type;
}

}  // namespace fabscope::mxlnd
