// libfabric's RXD provider (prov/rxd/src/rxd_proto.h), releases 1.7 to 2.6, and the unrelated format before.
// One datagram is one packet, in the sender's byte order; every known sender is little-endian.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "dissectors/core/base/bytes.h"
#include "dissectors/core/model/field.h"

namespace fabscope::rxd {

enum class Type : std::uint8_t {
  msg = 0,
  tagged = 1,
  read_req = 2,
  write = 4,
  atomic = 6,
  atomic_fetch = 7,
  atomic_compare = 8,
  rts = 9,
  cts = 10,
  ack = 11,
  data = 12,
  data_read = 13,
  legacy = 15,  ///< not on the wire: stands for every packet of 1.4 to 1.6
};

inline constexpr auto kTypeNames = std::to_array<ValueName>({
    {9, "RTS"},
    {10, "CTS"},
    {0, "MSG"},
    {1, "TAGGED"},
    {2, "READ_REQ"},
    {4, "WRITE"},
    {6, "ATOMIC"},
    {7, "ATOMIC_FETCH"},
    {8, "ATOMIC_COMPARE"},
    {12, "DATA"},
    {13, "DATA_READ"},
    {11, "ACK"},
    {15, "LEGACY"},
});

constexpr bool is_known(Type type) { return type <= Type::data_read && type != Type{3} && type != Type{5}; }
/// The first packet of a transfer, which alone has optional headers.
constexpr bool is_operation(Type type) { return type <= Type::atomic_compare; }
constexpr bool is_message(Type type) { return type == Type::msg || type == Type::tagged; }
constexpr bool is_atomic(Type type) { return type >= Type::atomic && type <= Type::atomic_compare; }
constexpr bool is_fetch(Type type) { return type == Type::atomic_fetch || type == Type::atomic_compare; }
constexpr bool is_data(Type type) { return type == Type::data || type == Type::data_read; }
constexpr bool is_sequenced(Type type) { return is_operation(type) || is_data(type); }
/// Answered by DATA_READ.
constexpr bool wants_reply(Type type) { return type == Type::read_req || is_fetch(type); }
inline std::string_view type_name(Type type) { return name_of(kTypeNames, static_cast<std::uint8_t>(type)); }

constexpr std::uint16_t kRemoteCqData = 0x01;
constexpr std::uint16_t kTagHeader = 0x10;
constexpr std::uint16_t kInline = 0x20;  ///< no SAR header

constexpr std::size_t kBaseHeader = 16;
constexpr std::size_t kLongestPacket = 4096;
constexpr std::size_t kMostRegions = 4;
constexpr std::uint32_t kDefaultWindow = 128;
constexpr std::uint64_t kWidestWindow = 65536;
/// The id in the RTS of `fabprobe ping`, after which no operation is due. libfabric's own ids are far
/// smaller.
constexpr std::uint32_t kPingId = 0xfab5c;

/// What the bytes do not say.
struct Layout {
  bool legacy = false;  ///< shares version byte 2 with the current format
  bool verbs = false;   ///< an RTS names a queue pair, not a socket
};

/// Remote memory that an RMA or atomic operation touches.
struct Region {
  std::uint64_t address = 0;
  std::uint64_t length = 0;
  std::uint64_t key = 0;
};

/// Fields that a type lacks, that its sender leaves stale, or that the capture cut are zero.
struct Packet {
  std::uint8_t version = 2;
  Type type = Type::msg;
  std::uint16_t flags = 0;
  std::uint32_t peer = 0;  ///< the id that the destination issued for the sender
  std::uint64_t seq = 0;   ///< in an ACK, the next one expected

  std::uint32_t window = 0;  ///< ACK; from 1.7.0 and 1.7.1, a slot number instead
  std::uint32_t tx_id = 0;
  std::uint64_t segment = 0;   ///< DATA and DATA_READ: the index within the transfer
  std::uint64_t segments = 0;  ///< the SAR header's num_segs
  std::uint64_t size = 0;      ///< of the whole transfer
  std::uint64_t tag = 0;
  std::uint64_t cq_data = 0;
  Region region = {};  ///< the first
  std::uint8_t regions = 0;
  std::uint8_t datatype = 0;
  std::uint8_t atomic_op = 0;
  std::uint8_t legacy_type = 0;
  std::uint32_t rts_id = 0;
  std::uint32_t cts_id = 0;

  Payload payload = {};          ///< of an RTS or a legacy connreq, the sender's address
  bool headers_cut = false;      ///< by the capture
  const char* defect = nullptr;  ///< the first rule of the format that the packet breaks

  bool has_sar() const { return is_operation(type) && (flags & kInline) == 0; }
};

}  // namespace fabscope::rxd
