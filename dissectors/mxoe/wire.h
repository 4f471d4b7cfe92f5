// MX over Ethernet as Open-MX 1.5 speaks it (common/omx_wire.h). A packet here is an Ethernet frame's
// payload: a peer index, then the body. There is no version, magic number or header checksum.
#pragma once

#include <array>
#include <cstdint>

#include "dissectors/core/base/bytes.h"
#include "dissectors/core/base/sequence.h"
#include "dissectors/core/model/field.h"

namespace fabscope::mxoe {

constexpr std::uint16_t kEthertype = 0x86df;

enum class Type : std::uint8_t {
  unknown = 0,  ///< not on the wire: stands for any other number
  raw = 1,
  mfm_nic_reply = 2,
  host_query = 3,
  host_reply = 4,
  ether_unicast = 32,
  ether_multicast = 33,
  ether_native = 34,
  truc = 35,
  connect = 36,
  tiny = 37,
  small = 38,
  medium = 39,
  rndv = 40,
  pull = 41,
  pull_reply = 42,
  notify = 43,
  nack_lib = 44,
  nack_mcp = 45,
};

inline constexpr auto kTypeNames = std::to_array<ValueName>({
    {36, "CONNECT"},
    {37, "TINY"},
    {38, "SMALL"},
    {39, "MEDIUM"},
    {40, "RNDV"},
    {41, "PULL"},
    {42, "PULL_REPLY"},
    {43, "NOTIFY"},
    {35, "TRUC"},
    {44, "NACK_LIB"},
    {45, "NACK_MCP"},
    {1, "RAW"},
    {2, "MFM_NIC_REPLY"},
    {3, "HOST_QUERY"},
    {4, "HOST_REPLY"},
    {32, "ETHER_UNICAST"},
    {33, "ETHER_MULTICAST"},
    {34, "ETHER_NATIVE"},
    {0, "UNKNOWN"},
});

constexpr bool is_known(Type type) {
  return (type >= Type::raw && type <= Type::host_reply) ||
         (type >= Type::ether_unicast && type <= Type::nack_mcp);
}
/// Whether it carries an application's message, and so match bits.
constexpr bool is_message(Type type) { return type >= Type::tiny && type <= Type::rndv; }
constexpr bool is_sequenced(Type type) { return is_message(type) || type == Type::notify; }
constexpr bool names_endpoints(Type type) {
  return type >= Type::truc && type <= Type::nack_lib && type != Type::pull_reply;
}
inline std::string_view type_name(Type type) { return name_of(kTypeNames, static_cast<std::uint8_t>(type)); }

enum class Nack : std::uint8_t { bad_endpoint = 1, endpoint_closed = 2, bad_session = 3, bad_window = 4 };
inline constexpr auto kNackNames =
    std::to_array<ValueName>({{1, "BAD_ENDPT"}, {2, "ENDPT_CLOSED"}, {3, "BAD_SESSION"}, {4, "BAD_RDMAWIN"}});

/// Open-MX's default build and its --enable-mx-wire build lay out MEDIUM and PULL differently.
enum class Build : std::uint8_t { unknown, standard, compatible };
inline constexpr auto kBuildNames =
    std::to_array<ValueName>({{0, "auto"}, {1, "default"}, {2, "compatible"}});

constexpr std::uint8_t kLiback = 0x55;
constexpr std::uint8_t kWrongKey = 11;
constexpr std::uint16_t kNoPeerIndex = 0xffff;
/// The session of `fabprobe ping`. Always the same, so that one ping after another is no restart to the
/// target.
constexpr std::uint32_t kPingSession = 0xfab5c09e;
/// In the LIBACKs of a side that has had no CONNECT request. Their receiver drops them.
constexpr std::uint32_t kNoSession = 0xffffffff;
/// XORed with the puller's endpoint index.
constexpr std::uint32_t kPullMagic = 0x21071980;

constexpr std::size_t kLongestTiny = 32;
constexpr std::size_t kLongestSmall = 128;
constexpr std::size_t kLongestMedium = 32768;

/// A sequence number or acknowledgement has 16 bits: the generation in the top 2, and these 14.
using Numbers = Sequence<14>;
constexpr std::uint8_t generation_of(std::uint16_t number) { return static_cast<std::uint8_t>(number >> 14); }

/// What the decoder needs to be told, because a frame does not always show it.
struct Layout {
  Build build = Build::unknown;      ///< unknown: infer it from the packet
  ByteOrder order = ByteOrder::big;  ///< little from a --disable-endian build
};

/// The sender's buffer in a rendezvous.
struct Window {
  std::uint8_t id = 0;
  std::uint8_t use = 0;

  bool operator==(const Window&) const = default;
};

/// Fields that a type lacks, or that the capture cut, are zero.
struct Packet {
  Type type = Type::unknown;
  Build build = Build::unknown;  ///< MEDIUM and PULL; unknown is read and written as the default build
  std::uint8_t dst_endpoint = 0;
  std::uint8_t src_endpoint = 0;
  std::uint16_t peer_index = kNoPeerIndex;  ///< the sender's slot in the receiver's peer table
  std::uint16_t peer_slot = 0;  ///< CONNECT, HOST_* and NACK_LIB: the slot number that the body holds
  std::uint16_t seq = 0;        ///< in a NACK_LIB, the refused one
  std::uint16_t ack = 0;        ///< the first number not yet received; in a CONNECT, target_recv_seqnum_start
  std::uint32_t session = 0;    ///< the destination's; in a CONNECT, the requester's
  std::uint64_t match = 0;
  std::uint32_t length = 0;  ///< of the whole message; in PULL and NOTIFY, how much of it is taken

  std::uint8_t fragment = 0;       ///< MEDIUM: frag_seqnum; PULL_REPLY: frame_seqnum
  std::uint8_t fragment_log2 = 0;  ///< MEDIUM, compatible build
  Window window = {};
  std::uint32_t handle = 0;  ///< names a pull
  std::uint32_t magic = 0;   ///< of a pull or a HOST_QUERY; RAW: the daemon's serial
  std::uint32_t offset = 0;  ///< PULL_REPLY: msg_offset; RNDV and PULL: pulled_rdma_offset
  std::uint32_t block_length = 0;
  std::uint32_t frame_index = 0;

  std::uint32_t acknum = 0;
  std::uint32_t key = 0;            ///< CONNECT request
  std::uint32_t reply_session = 0;  ///< CONNECT reply: the replier's
  std::uint8_t truc_type = kLiback;
  bool is_reply = false;
  std::uint8_t attempt = 0;  ///< connect_seqnum
  std::uint8_t status = 0;
  Nack nack = {};

  bool headers_cut = false;      ///< by the capture
  Payload payload = {};          ///< without padding; of a HOST_REPLY, the name and its NUL
  const char* defect = nullptr;  ///< the first rule of the format that the packet breaks
};

}  // namespace fabscope::mxoe
