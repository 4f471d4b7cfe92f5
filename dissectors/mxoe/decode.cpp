#include "dissectors/mxoe/decode.h"

#include "dissectors/core/model/cursor.h"
#include "dissectors/mxoe/fields.h"

namespace fabscope::mxoe {
namespace {

constexpr std::size_t kBody = 2;

/// Compiled twice, so that decoding without a tree has no checks for one.
template <bool kDescribes>
class Decoder {
 public:
  Decoder(Payload frame, Layout layout, FieldTree* tree, Packet& packet)
      : in_(frame, layout.order, kDescribes ? tree : nullptr), build_(layout.build), packet_(packet) {}

  [[gnu::flatten]] void decode() {
    packet_.peer_index = in_.u16(field.peer_index);
    const Type type{in_.u8(field.type)};
    packet_.type = is_known(type) ? type : Type::unknown;
    require(is_known(type), "its type is unknown");
    if (names_endpoints(type) && type != Type::nack_lib) {
      packet_.dst_endpoint = in_.u8(field.dst_endpoint);
      packet_.src_endpoint = in_.u8(field.src_endpoint);
      in_.skip(1);
    }
    body();
    if (in_.overran()) packet_.defect = "it is shorter than its headers";
    packet_.headers_cut = in_.cut();
    require(payload_length_ <= in_.remaining(), "its length field exceeds the frame");
    packet_.payload = in_.rest().first(payload_length_);
    if (!kDescribes || !in_.ok()) return;
    if (type == Type::host_reply) {
      in_.padded_text(packet_.payload.length, field.host_name);
    } else {
      in_.take(packet_.payload.length, field.payload);
    }
  }

 private:
  void require(bool holds, const char* defect) {
    if (!holds && in_.ok() && packet_.defect == nullptr) [[unlikely]] {
      packet_.defect = defect;
    }
  }
  void go_to(std::size_t body_offset) { in_.seek(kBody + body_offset); }
  Cursor ahead(std::size_t count) const { return {in_.rest().from(count), in_.order()}; }

  void body() {
    switch (packet_.type) {
      case Type::tiny:
      case Type::small: return whole_message();
      case Type::medium: return medium();
      case Type::rndv: return rndv();
      case Type::pull: return pull();
      case Type::pull_reply: return pull_reply();
      case Type::notify: return notify();
      case Type::truc: return truc();
      case Type::connect: return connect();
      case Type::nack_lib:
      case Type::nack_mcp: return nack();
      case Type::host_query:
      case Type::host_reply: return host();
      case Type::raw: return raw();
      default: payload_length_ = in_.remaining();
    }
  }

  std::uint16_t number(const Field& which) {
    const std::uint16_t value = in_.u16();
    in_.derived(which, in_.offset() - 2, Numbers::wrap(value));
    if (generation_of(value) != 0) in_.derived(field.generation, in_.offset() - 2, generation_of(value));
    return value;
  }
  /// Two 32-bit words, high first. In a host-order build that differs from one 64-bit read.
  std::uint64_t halves(const Field& which) {
    const std::uint64_t high = in_.u32();
    const std::uint64_t value = high << 32 | in_.u32();
    in_.derived(which, in_.offset() - 8, value);
    return value;
  }
  void envelope() {
    packet_.seq = number(field.seq);
    packet_.ack = number(field.ack);
    packet_.match = halves(field.match);
    packet_.session = in_.u32(field.session);
  }
  void window() { packet_.window = {in_.u8(field.rdma_id), in_.u8(field.rdma_seqnum)}; }
  void pull_name() {
    packet_.handle = in_.u32(field.pull_handle);
    packet_.magic = in_.u32(field.pull_magic);
  }
  void choose(Build shown) {
    packet_.build = build_ != Build::unknown ? build_ : shown;
    if (packet_.build != Build::unknown) {
      in_.derived(field.build, in_.offset(), static_cast<std::uint8_t>(packet_.build));
    }
  }

  void whole_message() {
    payload_length_ = packet_.length = in_.u16(field.length);
    in_.u16(field.checksum);
    envelope();
  }

  void medium() {
    // The default build has a 32-bit length whose upper half is at most 4. The compatible build has a 16-bit
    // length there, which is at least 129.
    constexpr std::uint32_t kLargestUpperHalf = 4;
    Cursor peek = ahead(0);
    const bool short_length = peek.u32() >> 16 > kLargestUpperHalf;
    choose(!peek.ok() ? Build::unknown : short_length ? Build::compatible : Build::standard);
    const bool compatible = packet_.build == Build::compatible;
    packet_.length = compatible ? in_.u16(field.length) : in_.u32(field.length);
    go_to(8);
    envelope();
    payload_length_ = in_.u16(field.frag_length);
    packet_.fragment = in_.u8(field.frag_seqnum);
    if (compatible) packet_.fragment_log2 = in_.u8(field.frag_pipeline);
    go_to(28);
    in_.u16(field.checksum);
    in_.skip(2);
    require(payload_length_ <= packet_.length, "its fragment is longer than its message");
  }

  void rndv() {
    require(in_.u16() == 8, "its length field is not 8");
    in_.u16(field.checksum);
    envelope();
    packet_.length = in_.u32(field.length);
    window();
    packet_.offset = in_.u16(field.rdma_offset);
  }

  void pull() {
    const std::uint32_t magic = kPullMagic ^ packet_.src_endpoint;
    choose(ahead(24).u32() == magic   ? Build::standard
           : ahead(16).u32() == magic ? Build::compatible
                                      : Build::unknown);
    packet_.session = in_.u32(field.session);
    packet_.length = in_.u32(field.total_length);
    if (packet_.build == Build::compatible) {
      window();
      packet_.offset = in_.u16(field.rdma_offset);
      pull_name();
      in_.u16(field.first_frame_offset);
      packet_.block_length = in_.u16(field.block_length);
    } else {
      packet_.window = {static_cast<std::uint8_t>(in_.u32(field.rdma_id)), in_.u8(field.rdma_seqnum)};
      in_.skip(3);
      packet_.offset = in_.u32(field.rdma_offset);
      pull_name();
      in_.u32(field.first_frame_offset);
      packet_.block_length = in_.u32(field.block_length);
    }
    packet_.frame_index = in_.u32(field.frame_index);
  }

  void pull_reply() {
    packet_.fragment = in_.u8(field.frame_seqnum);
    payload_length_ = in_.u16(field.frag_length);
    packet_.offset = in_.u32(field.msg_offset);
    pull_name();
  }

  void notify() {
    packet_.session = in_.u32(field.session);
    packet_.length = in_.u32(field.total_length);
    window();
    go_to(18);
    packet_.seq = number(field.seq);
    packet_.ack = number(field.ack);
    in_.skip(2);
  }

  void truc() {
    go_to(8);
    packet_.session = in_.u32(field.session);
    packet_.truc_type = in_.u8(field.truc_type);
    if (packet_.truc_type != kLiback) return;
    in_.skip(1);
    packet_.ack = number(field.ack);
    require(in_.u32() == packet_.session, "its two session fields differ");
    packet_.acknum = in_.u32(field.acknum);
  }

  void connect() {
    go_to(10);
    packet_.peer_slot = in_.u16(field.peer_slot);
    go_to(16);
    packet_.session = in_.u32(field.requester_session);
    if (ahead(6).u8() != 0) {
      packet_.reply_session = in_.u32(field.replier_session);
    } else {
      packet_.key = in_.u32(field.app_key);
    }
    packet_.ack = number(field.seq_start);
    packet_.is_reply = in_.u8(field.is_reply) != 0;
    packet_.attempt = in_.u8(field.connect_seqnum);
    if (packet_.is_reply) packet_.status = in_.u8(field.status);
  }

  void nack() {
    packet_.src_endpoint = in_.u8(field.src_endpoint);
    in_.skip(1);
    packet_.nack = Nack{in_.u8(field.nack_type)};
    require(packet_.nack >= Nack::bad_endpoint && packet_.nack <= Nack::bad_window, "its reason is unknown");
    go_to(8);
    if (packet_.type == Type::nack_mcp) return pull_name();
    in_.skip(1);
    packet_.dst_endpoint = in_.u8(field.dst_endpoint);
    packet_.peer_slot = in_.u16(field.peer_slot);
    packet_.seq = number(field.refused_seq);
  }

  void host() {
    const std::uint8_t name_length = in_.u8();
    packet_.peer_slot = in_.u16(field.peer_slot);
    go_to(8);
    packet_.magic = in_.u32(field.query_magic);
    if (packet_.type == Type::host_query) return;
    go_to(16);
    payload_length_ = name_length;
  }

  void raw() {
    // The only known RAW format is omxoed's: a 64-byte frame that holds a MAC.
    constexpr std::size_t kRest = 47, kRestWithFcs = 51;
    if ((in_.remaining() != kRest && in_.remaining() != kRestWithFcs) || ahead(15).u32() > 0xffff) {
      payload_length_ = in_.remaining();
      return;
    }
    go_to(16);
    halves(field.nic_id);
    packet_.magic = in_.u32(field.serial);
  }

  Cursor in_;
  Build build_;
  std::size_t payload_length_ = 0;
  Packet& packet_;
};

}  // namespace

Packet decode(Payload frame, Layout layout, FieldTree* tree) {
  Packet packet;
  if (tree == nullptr) {
    Decoder<false>(frame, layout, tree, packet).decode();
  } else {
    Decoder<true>(frame, layout, tree, packet).decode();
  }
  return packet;
}

}  // namespace fabscope::mxoe
