#pragma once

#include "dissectors/core/base/catalog.h"
#include "dissectors/lnet/wire.h"

namespace fabscope::lnet {

struct Fields : Catalog<Field> {
  using enum FieldType;

  const Field& dest_nid =
      add({"dest_nid", text, "Destination NID", "The final destination, which may lie behind a router"});
  const Field& src_nid = add({"src_nid", text, "Source NID", "The original source"});
  const Field& dest_pid =
      add({"dest_pid", u32, "Destination PID", "12345 for Lustre in the kernel; bit 31 marks user space"});
  const Field& src_pid = add({"src_pid", u32, "Source PID", "The sender's LNet process id"});
  const Field& type = add({"type", u32, "Type", "LNet message type", kTypeNames});
  const Field& payload_length =
      add({"payload_length", u32, "Payload length", "Bytes of the message's data; 0 in ACK and GET"});

  const Field& ack_wmd =
      add({"ack_wmd", group, "ACK handle", "PUT: the ACK repeats it; all ones for no ACK"});
  const Field& return_wmd = add({"return_wmd", group, "Reply handle", "GET: the REPLY repeats it"});
  const Field& dst_wmd = add({"dst_wmd", group, "Request handle", "ACK and REPLY: the request's handle"});
  const Field& interface_cookie =
      add({"interface_cookie", hex64, "Interface cookie", "The first half of a handle"});
  const Field& object_cookie = add({"object_cookie", hex64, "Object cookie", "The second half of a handle"});

  const Field& match_bits =
      add({"match_bits", hex64, "Match bits", "Selects the buffer; Lustre puts its request id (XID) here"});
  const Field& hdr_data = add({"hdr_data", hex64, "Header data", "PUT: opaque, for the receiving service"});
  const Field& portal = add({"ptl_index", u32, "Portal", "The service that is addressed", kPortalNames});
  const Field& offset = add({"offset", u32, "Offset", "Where in the target's buffer the data lies"});
  const Field& mlength = add({"mlength", u32, "Accepted length", "ACK: bytes that the target took"});
  const Field& sink_length = add({"sink_length", u32, "Wanted length", "GET: the most bytes to send back"});
  const Field& incarnation = add({"incarnation", u64, "Incarnation", "HELLO: tells restarts apart"});
  const Field& hello_type = add({"hello_type", u32, "Connection type", "HELLO: the stream driver's own"});
  const Field& payload = add({"payload", bytes, "Payload", "The message's data"});

  const Field& ping = add({"ping", group, "Ping reply", "The interfaces of the node that was pinged"});
  const Field& ping_version = add({"ping_version", u32, "Version", "1, or 2 with a status for each NID"});
  const Field& ping_pid = add({"ping_pid", u32, "PID", "The replier's LNet process id"});
  const Field& ping_count = add({"ping_count", u32, "Interfaces", "How many the replier has"});
  const Field& ping_nid = add({"ping_nid", text, "NID", "One of the replier's interfaces"});
};
extern const Fields field;

}  // namespace fabscope::lnet
