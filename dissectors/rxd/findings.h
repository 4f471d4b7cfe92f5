#pragma once

#include "dissectors/core/base/catalog.h"
#include "dissectors/core/model/finding.h"
#include "dissectors/core/model/settings.h"
#include "dissectors/rxd/protocol.h"

namespace fabscope::rxd {

struct Findings : FindingCatalog<protocol> {
  using enum Severity;

  const FindingKind& retransmission =
      add({"rxd.retransmission", note, "Packet sent again",
           "A packet was sent again. RXD's first timer is 1 ms, so this happens on healthy paths too; by "
           "itself it is not loss.",
           "Nothing, unless rxd.loss or rxd.retransmit_storm appears as well."});
  const FindingKind& retransmit_storm =
      add({"rxd.retransmit_storm", warning, "Many needless resends",
           "A large share of the flow is resends. Without loss, the round trip or the receiver's polling gap "
           "is above RXD's 1 ms timer.",
           "Give each polling process a core of its own, and lower FI_OFI_RXD_MAX_UNACKED on the receiver."},
          {.weight = Weight::consequence});
  const FindingKind& loss =
      add({"rxd.loss", warning, "Packet lost",
           "The receiver kept asking for one sequence number while later packets reached it, or only a "
           "resend drew an ACK. There is no selective ACK, so everything behind a loss is sent again.",
           "Check the path for drops (ip -s link, ethtool -S, firewall counters). A lower "
           "FI_OFI_RXD_MAX_UNACKED on the receiver makes each loss cheaper."},
          {.blame = Blame::path, .loss = true});
  const FindingKind& ack_loss =
      add({"rxd.ack_loss", warning, "Acknowledgements lost or not read",
           "A packet was resent again and again, with back-off, after ACKs that cover it. One such resend is "
           "only a timer race.",
           "The ACKs are lost on the way back, or the sender polls too seldom to see them. Check that path "
           "for drops and filters, and that the sender has a core of its own."},
          {.blame = Blame::path});
  const FindingKind& receiver_stalled = add(
      {"rxd.receiver_stalled", warning, "Receiver not answering",
       "The sender kept resending and nothing came back. RXD acknowledges only while the application polls.",
       "See whether the receiver is stopped, computing or short of a core; it must call fi_cq_read "
       "regularly. If its host does not answer ping, it is the path."},
      {.blame = Blame::silence});
  const FindingKind& sender_stalled = add({"rxd.sender_stalled", warning, "Sender not sending",
                                           "The sender fell silent after the handshake or inside a transfer, "
                                           "with the window open and without retries.",
                                           "The sender must keep calling fi_cq_read after it posts an "
                                           "operation: nothing is sent or resent in between."});
  const FindingKind& dead_peer = add(
      {"rxd.dead_peer", error, "Peer silent or gone",
       "Resends went unanswered for seconds, or the peer's host refused them. From libfabric 1.10 the "
       "sender falls silent after 80 s and reports no error. It becomes a note if the peer answers again.",
       "The peer may be computing, stopped, dead or cut off. If its host does not answer ping, it is down or "
       "cut off. "
       "If it does, look at the process there: state T is stopped, and one that runs outside the library is "
       "computing and will answer."},
      {.blame = Blame::silence});
  const FindingKind& rts_unanswered =
      add({"rxd.rts_unanswered", error, "Handshake unanswered",
           "RTS is repeated and no CTS comes back, so the first operation never leaves.",
           "Check that the peer is running and polling at that address and port, and that no filter lies "
           "between."},
          {.blame = Blame::silence});
  const FindingKind& version_mismatch =
      add({"rxd.version_mismatch", error, "Protocol versions differ",
           "An RTS drew a CTS of another version. libfabric 1.7 speaks version 1, and 1.8 and later version "
           "2; they do not interoperate.",
           "Upgrade the side that speaks version 1 (libfabric 1.7) to 1.8 or later."},
          {.blame = Blame::both, .weight = Weight::explanation});
  const FindingKind& cts_loss =
      add({"rxd.cts_loss", warning, "Handshake reply lost",
           "RTS went on, with back-off, well after a CTS of the same version was sent.",
           "Open the path in both directions: the replies do not reach the initiator."},
          {.blame = Blame::path});
  const FindingKind& bad_rts_source =
      add({"rxd.bad_rts_source", error, "RTS names a wrong address",
           "Replies go to the address inside the RTS, not to where it came from. That address is a wildcard "
           "or another one, and no CTS came back.",
           "Bind the endpoint to a real address, or set FI_UDP_IFACE (on RoCE, FI_VERBS_GID_IDX). RXD does "
           "not pass NAT."},
          {.blame = Blame::sender, .weight = Weight::explanation});
  const FindingKind& access_refused =
      add({"rxd.access_refused", error, "RMA or atomic refused",
           "The target answers with window 0: the key or range is wrong, or it has no free slot. Everything "
           "behind that operation is blocked, and no error is reported.",
           "Compare the key, address and length with what the target registered, and check that both sides "
           "use the same mr_mode."},
          {.weight = Weight::explanation});
  const FindingKind& sender_restart =
      add({"rxd.sender_restart", error, "Sender restarted on the same address",
           "The sender began again at sequence number 0 while the receiver still expects the old one. The "
           "first ACK completes sends that were never delivered; later ones hang.",
           "Data was lost silently. Restart both ends, or give the restarted process a new port."},
          {.blame = Blame::sender, .weight = Weight::explanation});
  const FindingKind& mtu_black_hole =
      add({"rxd.mtu_black_hole", error, "Large packets never arrive",
           "Short packets get through and a longer one never does. RXD on UDP sends up to 1472 bytes "
           "whatever the link's MTU.",
           "Raise the path's MTU to 1500 (1520 for IPv6), or let IP fragments pass."},
          {.blame = Blame::path, .weight = Weight::explanation});
  const FindingKind& missing_window_acks =
      add({"rxd.missing_window_acks", warning, "Each window waits for a timeout",
           "A long message advances only when a full window is resent, though nothing was lost: its receive "
           "was not posted yet, or the receiver runs libfabric 1.11.0.",
           "Post receives before long messages arrive, and use libfabric 1.11.1 or later."});
  const FindingKind& sequence_skip =
      add({"rxd.sequence_skip", error, "Sender skipped sequence numbers",
           "An atomic inherited a stale num_segs and the sender jumped by that much. The receiver waits for "
           "packets that do not exist. This provider bug is present in libfabric 2.6.0.",
           "Restart the job. Avoid fetching, comparing and multi-region atomics after operations of several "
           "packets."},
          {.blame = Blame::sender, .weight = Weight::explanation});
  const FindingKind& bad_fetch_segments =
      add({"rxd.bad_fetch_segments", error, "Atomic fetch crashed the target",
           "A fetching or comparing atomic had a stale num_segs other than 1, and the target then fell "
           "silent. That crashes libfabric before 2.5.0.",
           "Upgrade the target to libfabric 2.5.0 or later."},
          {.weight = Weight::explanation});
  const FindingKind& malformed = add({"rxd.malformed", warning, "Malformed packet",
                                      "A datagram between two RXD endpoints breaks the format.",
                                      "Look for corruption on the path, or another program sending from that "
                                      "port. RXD checks little, so the receiver may crash."},
                                     {.blame = Blame::sender});
};
extern const Findings finding;

/// For a loss that is never repaired.
constexpr std::string_view kRetryAdvice =
    "Set FI_OFI_RXD_RETRY=1 on both sides: with retries off, one lost packet blocks the flow for good.";

struct Thresholds : Catalog<Setting> {
  const Setting& stall_ms =
      add({"stall_ms", 100, "Silence after which a sender or receiver counts as stalled"});
  const Setting& dead_ms =
      add({"dead_ms", 5000, "Resends unanswered for this long mean that the peer is gone"});
  const Setting& storm_percent =
      add({"storm_percent", 25, "The share of resends in a flow that makes a storm", 1, 100});
  const Setting& storm_resends = add({"storm_resends", 32, "The least number of resends that makes a storm"});
};
extern const Thresholds threshold;

struct Limits : Catalog<Limit> {
  const Limit& conversations =
      add({"RXD conversations", 65'536,
           "the least recently active are folded into one row, those with an open wait last", true});
  const Limit& candidates =
      add({"RXD conversations awaiting confirmation", 65'536, "the least recently active are forgotten"});
  const Limit& held_bytes = add({"bytes held for RXD conversations awaiting confirmation", 32 << 20,
                                 "further packets are not counted"});
  const Limit& held_packets = add({"packets held for one RXD conversation awaiting confirmation", 256,
                                   "further packets are not counted"});
  const Limit& in_flight =
      add({"RXD packets remembered in flight, in each direction", 8192, "the oldest give no round trip"});
  const Limit& holes = add({"runs of unseen RXD sequence numbers, in each direction", 256,
                            "a late packet of the oldest counts as repeated, without a finding"});
  const Limit& operations =
      add({"open RXD operations, in each direction", 4096, "the oldest give no latency"});
};
extern const Limits limit;

}  // namespace fabscope::rxd
