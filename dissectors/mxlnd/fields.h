#pragma once

#include "dissectors/core/base/catalog.h"
#include "dissectors/mxlnd/wire.h"

namespace fabscope::mxlnd {

struct Fields : Catalog<Field> {
  using enum FieldType;

  const Field& type = add({"type", u8, "Type", "Message type, from the MX match bits", kTypeNames});
  const Field& error = add({"error", u8, "Error", "The errno of a refusal", kErrorNames});
  const Field& cookie =
      add({"cookie", hex64, "Cookie", "From the MX match bits; joins the messages of a transfer"});

  const Field& magic = add({"magic", hex32, "Magic", "0x4d583130 in the sender's byte order"});
  const Field& big_endian = add({"big_endian", boolean, "Big-endian", "The sender's byte order"});
  const Field& version = add({"version", u16, "Version", "1, 2 or 3; they do not interoperate"});
  const Field& header_type = add({"header_type", u8, "Type in the header", "Equals the type", kTypeNames});
  const Field& returned =
      add({"returned", u8, "Credits returned", "mxm_credits: an increment, not a balance"});
  const Field& nob = add({"nob", u32, "Length", "Bytes in the whole message"});
  const Field& cksum = add({"cksum", hex32, "Checksum", "0 unless the sender's cksum parameter is on"});
  const Field& cksum_status =
      add({"cksum_status", u8, "Checksum status", "Which convention for char it matches", kChecksumNames});
  const Field& src_nid = add({"src_nid", text, "Source NID", "The sender"});
  const Field& src_stamp =
      add({"src_stamp", u64, "Source incarnation", "When the sender's driver started, in us since 1970"});
  const Field& dst_nid = add({"dst_nid", text, "Destination NID", "The next hop"});
  const Field& dst_stamp =
      add({"dst_stamp", u64, "Destination incarnation", "As the sender knows it; 0 in a first CONN_REQ"});
  const Field& seq =
      add({"seq", u64, "mxm_seq", "Versions 1 and 2: a copy of the cookie, and no sequence number"});

  const Field& queue_depth = add({"queue_depth", u32, "Queue depth", "The sender's credits for each peer"});
  const Field& eager_size = add({"eager_size", u32, "Eager size", "The longest EAGER, headers included"});
  const Field& request_cookie =
      add({"request_cookie", hex64, "Request cookie", "The cookie of the PUT_REQ or GET_REQ"});
  const Field& data_cookie =
      add({"data_cookie", hex64, "Data cookie", "PUT_ACK: the cookie for the PUT_DATA, or a refusal"});
  const Field& data = add({"data", bytes, "Data", "The payload of a PUT_DATA or GET_DATA"});

  const Field& credits =
      add({"credits", i64, "Credits", "Tracked: the sender's balance after this message", {}, Role::credits});
  const Field& depth =
      add({"depth", u32, "Depth", "Tracked: the balance with none out", {}, Role::credit_limit});
  const Field& peer_credits = add({"peer_credits",
                                   i64,
                                   "Peer's credits",
                                   "Tracked: the receiver's balance after this return",
                                   {},
                                   Role::credits});
  const Field& relative_credits =
      add({"relative_credits", i64, "Relative credits",
           "Tracked: without a handshake or after a gap, the sender's balance less its highest since"});
  const Field& blocked =
      add({"blocked", boolean, "Blocked", "Tracked: the sender must now wait for credits"});
  const Field& blocked_for = add(
      {"blocked_for", duration, "Ends a block of", "Tracked: how long the receiver had to wait for this"});
  const Field& latency = add({"latency",
                              duration,
                              "Latency",
                              "Tracked: since the request that this message completes",
                              {},
                              Role::latency});
  const Field& request = add({"request",
                              packet,
                              "Belongs to",
                              "Tracked: the request that this answers or continues",
                              {},
                              Role::link_request});
};
extern const Fields field;

}  // namespace fabscope::mxlnd
