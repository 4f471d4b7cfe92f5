#pragma once

#include "dissectors/core/base/catalog.h"
#include "dissectors/core/model/finding.h"
#include "dissectors/core/model/settings.h"
#include "dissectors/mxoe/protocol.h"
#include "dissectors/mxoe/wire.h"

namespace fabscope::mxoe {

struct Findings : FindingCatalog<protocol> {
  using enum Severity;

  const FindingKind& retransmission =
      add({"mxoe.retransmission", note, "Packet sent again",
           "A packet was sent again, as Open-MX does after 0.5 s without an acknowledgement. Setting up a "
           "connection can cost one such round with nothing lost.",
           "Nothing, unless another mxoe finding appears as well."});
  const FindingKind& loss =
      add({"mxoe.loss", warning, "Frame lost",
           "A hole was filled only by a resend, a resend was what brought the acknowledgement, or a block of "
           "a rendezvous was asked for twice. Each loss costs 0.5 s or more.",
           "Look for drops on the NICs and the switch (ethtool -S, omx_counters). Turn on Ethernet flow "
           "control and enlarge the receive rings."},
          {.blame = Blame::path, .loss = true});
  const FindingKind& ack_loss = add({"mxoe.ack_loss", warning, "Acknowledgement lost",
                                     "A packet was sent again although the receiver had acknowledged it.",
                                     "Look for drops on the path from the receiver back to the sender."},
                                    {.blame = Blame::path});
  const FindingKind& mtu_black_hole =
      add({"mxoe.mtu_black_hole", error, "Large frames never arrive",
           "Short frames pass, while one message or block is repeated in frames larger than any that was "
           "ever acknowledged.",
           "Raise the MTU of every NIC and switch port on the path to that of the Open-MX build (9000 by "
           "default), or rebuild with --with-mtu=1500."},
          {.blame = Blame::path, .weight = Weight::explanation});
  const FindingKind& build_mismatch =
      add({"mxoe.build_mismatch", error, "Open-MX builds differ",
           "The two hosts lay out MEDIUM and PULL differently or cut messages at different sizes. Nothing "
           "negotiates that, so connecting and short messages work and longer ones hang.",
           "Build Open-MX with the same --enable-mx-wire and --with-mtu on every host."},
          {.blame = Blame::both, .weight = Weight::explanation});
  const FindingKind& peer_not_running =
      add({"mxoe.peer_not_running", warning, "Endpoint not open",
           "The host's driver refused a packet because no process has that endpoint open. It is only a note "
           "for what a job's start or end explains.",
           "See whether the process has died or not yet started, and check the endpoint index "
           "(omx_endpoint_info)."});
  const FindingKind& peer_restart =
      add({"mxoe.peer_restart", warning, "Endpoint reopened",
           "An endpoint has a new session id, so its process or module restarted. It is only a note until "
           "a packet for the old session is refused.",
           "Find out from that host's logs why it restarted. Its peers must connect again."});
  const FindingKind& sequence_disagreement =
      add({"mxoe.sequence_disagreement", error, "Sides disagree on the next number",
           "On reconnecting to a restarted peer, a side named its old sequence number and then began again "
           "from 1. The peer keeps the first value, and all that it sends is held as early for ever.",
           "Restart the side that survived, too. An application avoids this by disconnecting before it "
           "connects again."},
          {.weight = Weight::explanation});
  const FindingKind& wrong_key =
      add({"mxoe.wrong_key", error, "Connection refused for its key",
           "The endpoint is open, but with another key: another application has it.",
           "Give the two applications different endpoint indexes."},
          {.weight = Weight::explanation});
  const FindingKind& connect_unanswered =
      add({"mxoe.connect_unanswered", error, "Connection request unanswered",
           "A CONNECT was repeated with no reply and no refusal. A driver ignores a MAC that is not in its "
           "peer table. It is only a warning once an answer has come.",
           "The host may be down or cut off, its driver may not know the sender, or the process may be "
           "stopped or computing. Ping the host. If it answers, omx_info there must show its interface and "
           "list the sender (if not, run omxoed or omx_init_peers); then look at the process's state (ps)."},
          {.blame = Blame::silence});
  const FindingKind& receiver_stalled =
      add({"mxoe.receiver_stalled", warning, "Receiver not answering",
           "Resends drew neither an acknowledgement nor a refusal. The library acknowledges only while the "
           "process calls it; a dead host or a cut path is as silent.",
           "The receiver may be computing, stopped or swapped out, or its host down or cut off; a process "
           "that had exited would draw a NACK. Ping the host. If it answers, capture there to see whether "
           "the frames arrive, and look at the process's state (ps) and backtrace."},
          {.blame = Blame::silence});
  const FindingKind& late_receive =
      add({"mxoe.late_receive", warning, "Receive posted late",
           "A large message was announced and acknowledged, but its receiver did not begin to pull it: the "
           "application has no matching receive.",
           "The network is not at fault. See what the receiving application is doing, and which tag it "
           "expects."});
  const FindingKind& truncation =
      add({"mxoe.truncation", warning, "Message truncated",
           "The receiver took fewer bytes than the sender announced.",
           "The receive buffer is too small, or the application discarded the message."});
  const FindingKind& malformed =
      add({"mxoe.malformed", warning, "Malformed frame", "A frame with MX's ethertype breaks the format.",
           "Look for corruption on the path. If the hosts have an unusual build, set mxoe.build or "
           "mxoe.byte_order."},
          {.blame = Blame::sender});
};
extern const Findings finding;

enum class OrderChoice : std::uint8_t { detect, big, little };
inline constexpr auto kOrderNames = std::to_array<ValueName>({{0, "auto"}, {1, "big"}, {2, "little"}});

struct Thresholds : Catalog<Setting> {
  const Setting& build = add({"build", 0, "The layout of MEDIUM and PULL", 0, 2, kBuildNames});
  const Setting& byte_order =
      add({"byte_order", 0, "The byte order; little is a --disable-endian build on x86", 0, 2, kOrderNames});
  const Setting& stuck_resends =
      add({"stuck_resends", 3, "Unanswered resends of one packet after which its sender counts as waiting"});
  const Setting& late_ms =
      add({"late_ms", 1500, "How long an acknowledged RNDV may wait for its first PULL"});
};
extern const Thresholds threshold;

struct Limits : Catalog<Limit> {
  const Limit& conversations =
      add({"MXoE conversations", 16'384,
           "the least recently active are folded into one row, those with an open wait last", true});
  const Limit& hosts = add({"MXoE hosts", 16'384, "further builds and names are not remembered"});
  const Limit& sessions = add({"MXoE sessions in a cooked capture", 65'536, "all are forgotten"});
  const Limit& held =
      add({"MX messages held behind a hole, in each direction", 1024, "decoding goes on past the hole"});
  const Limit& all_held = add({"MX messages held in all", 65'536, "decoding goes on past the hole"});
  const Limit& held_bytes =
      add({"bytes of MX messages being reassembled", 64 << 20, "further bytes count as not captured"});
  const Limit& rendezvous = add({"open MX rendezvous", 65'536, "further ones are not followed"});
  const Limit& holes = add({"holes in one MX rendezvous", 256, "it is not reassembled"});
  const Limit& in_flight = add({"MX packets remembered in flight, in each direction", 1024,
                                "the oldest give no round trip, without a finding"});
};
extern const Limits limit;

}  // namespace fabscope::mxoe
