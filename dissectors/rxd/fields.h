#pragma once

#include "dissectors/core/base/catalog.h"
#include "dissectors/rxd/wire.h"

namespace fabscope::rxd {

inline constexpr auto kFlagNames = std::to_array<ValueName>({{0x01, "REMOTE_CQ_DATA"},
                                                             {0x02, "NO_TX_COMP"},
                                                             {0x04, "NO_RX_COMP"},
                                                             {0x08, "INJECT"},
                                                             {0x10, "TAG_HDR"},
                                                             {0x20, "INLINE"},
                                                             {0x40, "MULTI_RECV"},
                                                             {0x80, "CANCELLED"}});

inline constexpr auto kDatatypeNames =
    std::to_array<ValueName>({{0, "INT8"},           {1, "UINT8"},
                              {2, "INT16"},          {3, "UINT16"},
                              {4, "INT32"},          {5, "UINT32"},
                              {6, "INT64"},          {7, "UINT64"},
                              {8, "FLOAT"},          {9, "DOUBLE"},
                              {10, "FLOAT_COMPLEX"}, {11, "DOUBLE_COMPLEX"},
                              {12, "LONG_DOUBLE"},   {13, "LONG_DOUBLE_COMPLEX"},
                              {14, "INT128"},        {15, "UINT128"},
                              {16, "FLOAT16"},       {17, "BFLOAT16"},
                              {18, "FLOAT8_E4M3"},   {19, "FLOAT8_E5M2"}});

inline constexpr auto kAtomicOpNames = std::to_array<ValueName>(
    {{0, "MIN"},          {1, "MAX"},           {2, "SUM"},       {3, "PROD"},      {4, "LOR"},
     {5, "LAND"},         {6, "BOR"},           {7, "BAND"},      {8, "LXOR"},      {9, "BXOR"},
     {10, "ATOMIC_READ"}, {11, "ATOMIC_WRITE"}, {12, "CSWAP"},    {13, "CSWAP_NE"}, {14, "CSWAP_LE"},
     {15, "CSWAP_LT"},    {16, "CSWAP_GE"},     {17, "CSWAP_GT"}, {18, "MSWAP"},    {19, "DIFF"}});

inline constexpr auto kLegacyTypeNames = std::to_array<ValueName>(
    {{0, "connreq"}, {1, "connresp"}, {2, "start_data"}, {3, "data"}, {5, "ack"}, {7, "discard"}});
inline constexpr auto kLegacyOpNames = std::to_array<ValueName>({{0, "msg"}, {1, "tagged"}});

struct Fields : Catalog<Field> {
  using enum FieldType;

  const Field& version =
      add({"version", u8, "Version", "1 from libfabric 1.7; 2 from 1.8, and from before 1.7"});
  const Field& type =
      add({"type", u8, "Type", "Packet type; LEGACY for any packet from before 1.7", kTypeNames});
  const Field& flag_bits =
      add({"flags", flags, "Flags", "Which optional headers follow; operations only", kFlagNames});
  const Field& peer = add({"peer", u32, "Peer id", "The id that the destination issued for the sender"});
  const Field& seq = add({"seq", u64, "Sequence number", "Counts packets in this direction, from 0"});
  const Field& stale =
      add({"stale", bytes, "Stale bytes", "Not written by the sender; left over from an earlier packet"});
  const Field& payload = add({"payload", bytes, "Payload", "Application data"});

  const Field& rts_addr =
      add({"rts_addr", u64, "RTS id", "The id that the RTS's sender issued for its peer"});
  const Field& cts_addr =
      add({"cts_addr", u64, "CTS id", "The id that the CTS's sender issued for its peer"});
  const Field& source = add({"source", text, "Source", "The address that replies are sent to"});
  const Field& ack =
      add({"ack", u64, "Acknowledgement", "The next sequence number that the receiver expects"});
  const Field& ack_window =
      add({"ack_window", u32, "Advertised window",
           "In packets; 0 refuses an RMA or atomic operation. From 1.7.0 and 1.7.1, a slot number instead"});
  const Field& tx_id =
      add({"tx_id", u32, "Transfer slot", "The initiator's slot; reused at once, so no unique id"});
  const Field& rx_id = add({"rx_id", u32, "Receive slot", "The responder's slot; ignored"});
  const Field& seg_no = add({"seg_no", u64, "Segment", "Index among the transfer's data packets, from 0"});

  const Field& tag = add({"tag", hex64, "Tag", "The match tag of a tagged message"});
  const Field& cq_data = add({"cq_data", hex64, "CQ data", "Handed to the target's completion queue"});
  const Field& size = add({"size", u64, "Transfer size", "Bytes in the whole transfer"});
  const Field& num_segs = add({"num_segs", u64, "Segments",
                               "Packets in the transfer, or in a read's reply; stale in version 2 atomics"});
  const Field& iov_count = add({"iov_count", u8, "Regions", "How many remote regions follow"});
  const Field& iov = add({"iov", group, "Region", "Remote memory that the operation touches"});
  const Field& addr =
      add({"addr", hex64, "Address", "An offset or a virtual address, by the application's MR mode"});
  const Field& len = add({"len", u64, "Length", "Bytes in this region"});
  const Field& key = add({"key", hex64, "Key", "The memory key"});
  const Field& datatype =
      add({"datatype", u32, "Datatype", "The type of an atomic's elements", kDatatypeNames});
  const Field& atomic_op = add({"atomic_op", u32, "Atomic operation", "What an atomic does", kAtomicOpNames});
  const Field& compare = add({"compare", bytes, "Compare values", "The second array of an ATOMIC_COMPARE"});

  const Field& legacy_type =
      add({"legacy_type", u8, "Legacy type", "Packet type before 1.7", kLegacyTypeNames});
  const Field& legacy_op =
      add({"legacy_op", u8, "Legacy operation", "What a start_data packet begins", kLegacyOpNames});
  const Field& seg_size =
      add({"seg_size", u16, "Segment size", "Before 1.7: payload bytes; in an ack, credits granted"});
  const Field& conn_id = add({"conn_id", u64, "Connection id", "Before 1.7: the peer's index"});
  const Field& msg_id = add({"msg_id", hex64, "Message id", "Before 1.7: a counter above a 10-bit slot"});
  const Field& rx_key =
      add({"rx_key", hex64, "Receive key", "Before 1.7: the receiver's handle for the message"});

  const Field& position = add({"position",
                               u64,
                               "Sequence position",
                               "Tracked: the sequence number, for plotting",
                               {},
                               Role::sequence});
  const Field& acked =
      add({"acked", u64, "Acknowledged", "Tracked: everything below this was taken", {}, Role::acknowledged});
  const Field& window =
      add({"window", u32, "Window", "Tracked: packets that may be in flight", {}, Role::window});
  const Field& in_flight = add(
      {"in_flight", u64, "In flight", "Tracked: packets sent and not yet acknowledged", {}, Role::in_flight});
  const Field& resend =
      add({"resend", u32, "Resend", "Tracked: how often this packet was sent before", {}, Role::resends});
  const Field& skipped =
      add({"skipped", u64, "Numbers skipped", "Tracked: sequence numbers not seen just before this one"});
  const Field& round_trip = add({"round_trip",
                                 duration,
                                 "Round trip",
                                 "Tracked: since the packet that this acknowledges, if it was sent only once",
                                 {},
                                 Role::round_trip});
  const Field& latency = add({"latency",
                              duration,
                              "Operation latency",
                              "Tracked: since the first packet of the operation that this completes",
                              {},
                              Role::latency});
  const Field& ack_of = add(
      {"ack_of", packet, "Acknowledges", "Tracked: the newest packet that this covers", {}, Role::link_ack});
  const Field& request = add({"request",
                              packet,
                              "Belongs to",
                              "Tracked: the RTS or operation that this answers or continues",
                              {},
                              Role::link_request});
  const Field& original =
      add({"original", packet, "Resend of", "Tracked: the first transmission", {}, Role::link_original});
};
extern const Fields field;

}  // namespace fabscope::rxd
