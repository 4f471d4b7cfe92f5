#pragma once

#include "dissectors/core/base/catalog.h"
#include "dissectors/mxoe/wire.h"

namespace fabscope::mxoe {

inline constexpr auto kStatusNames = std::to_array<ValueName>({{0, "accepted"}, {kWrongKey, "wrong key"}});
inline constexpr auto kTrucNames = std::to_array<ValueName>({{kLiback, "LIBACK"}});

struct Fields : Catalog<Field> {
  using enum FieldType;

  const Field& peer_index =
      add({"peer_index", u16, "Peer index", "The sender's slot in the receiver's table; 65535 if not known"});
  const Field& type = add({"type", u8, "Type", "Packet type", kTypeNames});
  const Field& dst_endpoint = add({"dst_endpoint", u8, "Destination endpoint", "Its index on that NIC"});
  const Field& src_endpoint = add({"src_endpoint", u8, "Source endpoint", "Its index on that NIC"});
  const Field& build =
      add({"build", u8, "Layout", "MEDIUM and PULL: the Open-MX build that lays it out so", kBuildNames});
  const Field& length = add({"length", u32, "Message length", "Bytes in the whole message"});
  const Field& checksum = add({"checksum", hex16, "Checksum", "Leftovers, unless a debug library sent it"});
  const Field& seq = add({"seq", u16, "Sequence number", "The low 14 bits of lib_seqnum"});
  const Field& ack = add({"ack", u16, "Acknowledgement", "The first number not yet completely received"});
  const Field& generation =
      add({"generation", u8, "Generation", "The top 2 bits of the number before; shown unless 0"});
  const Field& match =
      add({"match", hex64, "Match bits", "The message's tag, which the application defines"});
  const Field& session = add({"session", hex32, "Session", "The destination endpoint's random id"});
  const Field& payload = add({"payload", bytes, "Payload", "The packet's data, without padding"});

  const Field& frag_length = add({"frag_length", u16, "Fragment length", "Payload bytes in this frame"});
  const Field& frag_seqnum = add({"frag_seqnum", u8, "Fragment number", "Counts from 0 within the message"});
  const Field& frag_pipeline =
      add({"frag_pipeline", u8, "Fragment size, log2", "The size of all fragments but the last"});

  const Field& rdma_id = add({"rdma_id", u32, "Window", "The sender's buffer in a rendezvous"});
  const Field& rdma_seqnum = add({"rdma_seqnum", u8, "Window use", "Counts the uses of that window"});
  const Field& rdma_offset = add({"rdma_offset", u32, "Window offset", "Where the message starts in it"});
  const Field& total_length =
      add({"total_length", u32, "Length taken", "The lesser of the message and the receive buffer"});
  const Field& pull_handle = add({"pull_handle", hex32, "Pull handle", "Names the transfer at the puller"});
  const Field& pull_magic = add({"pull_magic", hex32, "Pull magic", "Names the puller's endpoint"});
  const Field& first_frame_offset =
      add({"first_frame_offset", u32, "First frame offset", "0 unless the window offset is not"});
  const Field& block_length = add({"block_length", u32, "Block length", "Bytes that this PULL asks for"});
  const Field& frame_index =
      add({"frame_index", u32, "First frame", "The number of the block's first reply in the transfer"});
  const Field& frame_seqnum =
      add({"frame_seqnum", u8, "Frame number", "This reply's number in the transfer, modulo 256"});
  const Field& msg_offset = add({"msg_offset", u32, "Offset", "Where the payload goes in the message"});

  const Field& truc_type = add({"truc_type", hex8, "Control type", "What a TRUC carries", kTrucNames});
  const Field& acknum = add({"acknum", u32, "LIBACK number", "Counts the LIBACKs of this direction from 1"});

  const Field& peer_slot =
      add({"peer_slot", u16, "Peer slot", "A peer table slot, for use as the peer index from now on"});
  const Field& requester_session =
      add({"requester_session", hex32, "Requester's session", "The id of the endpoint that connects"});
  const Field& replier_session =
      add({"replier_session", hex32, "Replier's session", "The id of the endpoint that answers"});
  const Field& app_key = add({"app_key", hex32, "Key", "Must equal the replier's; MXLND uses 0x4d583130"});
  const Field& seq_start =
      add({"seq_start", u16, "Expected number", "The sequence number that this frame's sender expects next"});
  const Field& is_reply = add({"is_reply", boolean, "Reply", "Whether the CONNECT answers a request"});
  const Field& connect_seqnum = add({"connect_seqnum", u8, "Attempt", "Counts from 0; a resend keeps it"});
  const Field& status = add({"status", u8, "Status", "Whether the CONNECT was accepted", kStatusNames});

  const Field& nack_type = add({"nack_type", u8, "Reason", "Why the driver refused a packet", kNackNames});
  const Field& refused_seq =
      add({"refused_seq", u16, "Refused number", "The refused packet's sequence number; 0 for a CONNECT"});

  const Field& query_magic = add({"query_magic", hex32, "Query id", "A HOST_REPLY repeats its query's"});
  const Field& host_name = add({"host_name", text, "Host name", "The replier's name and interface number"});
  const Field& nic_id = add({"nic_id", hex64, "NIC id", "RAW from omxoed: the sender's MAC as a number"});
  const Field& serial = add({"serial", hex32, "Serial", "RAW from omxoed: random for each start"});

  const Field& position =
      add({"position", u64, "Sequence position", "Tracked: the number without wraps", {}, Role::sequence});
  const Field& acked = add(
      {"acked", u64, "Acknowledged position", "Tracked: everything below was taken", {}, Role::acknowledged});
  const Field& in_flight =
      add({"in_flight", u64, "In flight", "Tracked: numbers sent and not acknowledged", {}, Role::in_flight});
  const Field& resend =
      add({"resend", u32, "Resend", "Tracked: how often this was seen before", {}, Role::resends});
  const Field& skipped = add({"skipped", u64, "Numbers skipped", "Tracked: numbers not seen just before it"});
  const Field& old_session =
      add({"old_session", boolean, "Old session", "Tracked: addressed to a session that has been replaced"});
  const Field& completes =
      add({"completes", u32, "Completes", "Tracked: the length of the message that this frame makes whole"});
  const Field& round_trip = add({"round_trip",
                                 duration,
                                 "Round trip",
                                 "Tracked: since the packet that this acknowledges, if that was sent once",
                                 {},
                                 Role::round_trip});
  const Field& latency = add({"latency",
                              duration,
                              "Rendezvous latency",
                              "Tracked: from the RNDV to this NOTIFY",
                              {},
                              Role::latency});
  const Field& ack_of = add(
      {"ack_of", packet, "Acknowledges", "Tracked: the newest packet that this covers", {}, Role::link_ack});
  const Field& request = add({"request",
                              packet,
                              "Belongs to",
                              "Tracked: the RNDV or CONNECT that this answers or continues",
                              {},
                              Role::link_request});
  const Field& original =
      add({"original", packet, "Resend of", "Tracked: the first transmission", {}, Role::link_original});
};
extern const Fields field;

}  // namespace fabscope::mxoe
