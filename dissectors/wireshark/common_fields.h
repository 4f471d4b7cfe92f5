#pragma once

#include "dissectors/core/base/catalog.h"
#include "dissectors/core/model/finding.h"
#include "dissectors/core/model/protocol.h"

/// What the plugin adds to every protocol, under the filter name `fabscope`.
namespace fabscope::wireshark {

struct Fields : Catalog<Field> {
  using enum FieldType;

  const Field& flow = add({"flow", u64, "Flow", "One direction between two endpoints"});
  const Field& conversation = add({"conversation", u64, "Conversation", "A flow and its reverse"});
  const Field& src = add({"src", text, "From", "The sender, as fabdump names it"});
  const Field& dst = add({"dst", text, "To", "The receiver, as fabdump names it"});

  const Field& resend = add({"resend", boolean, "Resend", "The message was sent before"});
  const Field& after_loss = add({"after_loss", boolean, "After a loss", "Something before it went missing"});
  const Field& control = add({"control", boolean, "Control", "An acknowledgement, handshake or keep-alive"});
  const Field& malformed = add({"malformed", boolean, "Malformed", "The message breaks its format"});
  const Field& refusal = add({"refusal", boolean, "Refusal", "The message refuses a request"});
  const Field& duplicate = add(
      {"duplicate", boolean, "Captured twice", "A duplicate of an earlier transmission; not decoded again"});

  const Field& finding = add({"finding", text, "Finding", "The id of a finding about this frame"});
  const Field& severity = add({"severity", text, "Severity", "note, warning or error"});
  const Field& evidence = add({"evidence", text, "Evidence", "What was seen"});
  const Field& advice = add({"advice", text, "Advice", "What to do about it"});
  const Field& cleared = add({"cleared", text, "Cleared", "The id of a finding that this frame ends"});

  const Field& acked_in =
      add({"acked_in", packet, "Acknowledged in", "The first frame that acknowledges this"});
  const Field& answered_in = add({"answered_in", packet, "Answered in", "The first reply to this request"});
  const Field& continued_in = add(
      {"continued_in", packet, "Continued up to", "The sender's last frame that continues this operation"});
  const Field& resent_in = add({"resent_in", packet, "Resent in", "The first resend of this message"});
  const Field& reassembled_in =
      add({"reassembled_in", packet, "Reassembled in", "The frame that completes a message begun here"});
  const Field& parts = add({"parts", u64, "Reassembled from parts", "How many pieces the message came in"});
  const Field& part = add({"part", packet, "Frame", "A frame that holds part of the message"});
  const Field& belongs_to = add({"belongs_to", packet, "Belongs to frame",
                                 "In a single pass: the earlier frame that this was learnt about only now"});

  // Hidden copies of a protocol's tracked values, so that one column or graph serves every protocol.
  const Field& sequence = add({"sequence", i64, "Sequence position", "In any protocol", {}, Role::sequence});
  const Field& acked = add({"acked", i64, "Acknowledged", "In any protocol", {}, Role::acknowledged});
  const Field& window = add({"window", i64, "Window", "In any protocol", {}, Role::window});
  const Field& in_flight = add({"in_flight", i64, "In flight", "In any protocol", {}, Role::in_flight});
  const Field& credits = add({"credits", i64, "Credits", "In any protocol", {}, Role::credits});
  const Field& round_trip =
      add({"round_trip", duration, "Round trip", "In any protocol", {}, Role::round_trip});
  const Field& latency =
      add({"latency", duration, "Operation latency", "In any protocol", {}, Role::latency});
};
extern const Fields field;

struct Limits : Catalog<Limit> {
  const Limit& kept_bytes = add({"bytes of reassembled messages kept in Wireshark", std::size_t{1} << 30,
                                 "of later ones only the start is kept"});
  const Limit& tree_items = add({"items in one frame's tree in Wireshark", 250'000, "the rest are left out"});
};
extern const Limits limit;

const Protocol& protocol();

}  // namespace fabscope::wireshark
