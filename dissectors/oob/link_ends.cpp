// Who is at the two ends of a connection, and whether they still answer.
#include <fmt/core.h>

#include "dissectors/oob/link.h"

namespace fabscope::oob {
namespace {

/// One lost packet is no sign of a lost node.
constexpr std::uint32_t kLeastTries = 2;

}  // namespace

void Link::join(Jobs::Handle watched) {
  watched_ = std::move(watched);
  if (!closed_) ++watched_->job.open_links;
  for (const Side side : {Side{0}, Side{1}}) {
    if (missed_[side]) note_missed(side);
  }
}

void Link::name_ends(Side side, const Name& sender, const Name& receiver) {
  if (std::exchange(ends_named_, true)) return;
  outsider_ =
      !sender.is_daemon() || !receiver.is_daemon() || !sender.same_mpirun(receiver) || sender == receiver;
  if (outsider_) return;
  Job& job = watched_->job;
  if (child_ && peers_[*child_].vpid != (*child_ == side ? sender : receiver).vpid) {
    job.daemon(*peers_[*child_].vpid).address.reset();  // the guess was one of its descendants
  }
  peers_[side].vpid = sender.vpid;
  peers_[other(side)].vpid = receiver.vpid;
  child_ = sender.vpid > receiver.vpid ? side : other(side);
  for (const Peer& peer : peers_) job.place(*peer.vpid, peer.endpoint);
  job.daemon(*peers_[*child_].vpid).parent = peers_[other(*child_)].vpid;
}

/// Without the handshake, only a broadcast names the hop. Until one comes, the child is taken to be the
/// lowest origin, since a daemon's descendants have higher vpids.
void Link::infer_ends(Side side, const Decoded& message) {
  const Header& header = message.header;
  if (header.hop) return name_ends(side, header.hop->first, header.hop->second);
  // A halt is also sent from mpirun to each daemon, through the tree.
  const bool for_descendant = child_ && header.destination.vpid > peers_[*child_].vpid;
  if (topic_of(era_, header.tag) == Topic::broadcast && !for_descendant)
    return name_ends(side, header.origin, header.destination);
  if (header.destination.vpid != kMpirun ||
      (child_ && (child_ != side || peers_[side].vpid <= header.origin.vpid)))
    return;
  Job& job = watched_->job;
  if (job.daemon(header.origin.vpid).address) return;  // it was seen nearer to home
  if (child_) job.daemon(*peers_[side].vpid).address.reset();
  child_ = side;
  peers_[side].vpid = header.origin.vpid;
  job.arrive(header.origin.vpid).address = peers_[side].endpoint.with_port(0);
}

void Link::note_missed(Side side) {
  missed_[side] = true;
  if (!watched_ || outsider_) return;
  if (child_ != side) watched_->job.orders_missed = true;
  if (child_ != other(side)) watched_->job.reports_missed = true;
  watched_->launch.handshakes().forget(connection().id);
}

void Link::on_event(const StreamEvent& event) {
  using enum StreamEvent::Kind;
  switch (event.kind) {
    case fin:
    case reset: return on_close(event.side, event.packet);
    case resend:
    case keepalive: return on_unanswered(event.side, event.packet);
    case answered:
      if (silence_ && silence_->asker == event.side) {
        silence_.reset();
        commons_.out.end_wait(wait_);
      }
      return;
    case forgotten:
      outsider_ = true;  // it was not seen to close, so nobody is to blame
      return on_close(event.side, event.packet);
    default: return;
  }
}

void Link::on_unanswered(Side side, PacketRef packet) {
  const Connection::End& peer = connection().ends[other(side)];
  if (!established_ || outsider_ || closed_ || !peer.seen() || watched_->job.ending) return;
  if (silence_ && connection().ends[other(silence_->asker)].last_segment.time > silence_->since.time) {
    silence_.reset();
    commons_.out.end_wait(wait_);
  }
  if (!silence_) silence_ = {side, packet, 0};
  if (silence_->asker != side) return;
  if (++silence_->tries >= kLeastTries && packet.time - silence_->since.time >= commons_.silence_patience) {
    report_silence(Severity::warning);
  }
}

void Link::report_silence(Severity severity) {
  const Job& job = watched_->job;
  const Side asker = silence_->asker;
  const Peer& silent = peers_[other(asker)];
  job.wait(
      wait_, finding.daemon_lost, *flows_[asker],
      {job.party(peers_[asker]), job.party(silent), "to answer",
       fmt::format("{} unanswered{}; see oob_tcp_keepalive_time",
                   counted(silence_->tries, connection().ends[asker].resends > 0 ? "resend" : "keepalive"),
                   closed_ ? " before TCP gave up" : ""),
       silence_->since,
       fmt::format("{} or its link is down, or a NAT on the way dropped the idle connection. {} "
                   "oob_tcp_keepalive_time, _intvl and _probes keep such state alive, and set how soon a "
                   "dead node is noticed.",
                   silent.endpoint.host_text(), job.option())},
      severity);
}

void Link::on_short_header() {
  if (any_message_ || closed_ || !layout_) return;
  const Side dialer = *connection().dialer;
  const std::size_t sent = directions_[dialer].partial().size();
  const Jobs::Handle watched = jobs_.listening_at(peers_[other(dialer)].endpoint);
  if (sent == 0 || sent >= shape_of(*layout_).size || !watched || connection().ends[dialer].behind_hole ||
      missed_[dialer])
    return;
  const Job& job = watched->job;
  job.wait(
      wait_, finding.malformed, *flows_[dialer],
      {job.party(*job.find(peers_[other(dialer)].endpoint)), flows_[dialer]->src,
       "to send the rest of a header",
       fmt::format("{} of {} bytes came; it serves nobody else meanwhile", sent, shape_of(*layout_).size),
       connection().ends[dialer].last_bytes});
}

void Link::on_close(Side side, PacketRef packet) {
  if (std::exchange(closed_, true)) return;
  const bool member = watched_ && !outsider_;
  const bool cut_off = member && silence_ && silence_->asker == side && silence_->tries >= kLeastTries &&
                       !watched_->job.ending &&
                       connection().ends[other(side)].last_segment.time <= silence_->since.time;
  if (cut_off) report_silence(Severity::error);
  commons_.out.end_wait(wait_);
  if (!watched_) return;

  --watched_->job.open_links;
  Handshakes& handshakes = watched_->launch.handshakes();
  if (member && !established_ && request_ && request_->side != side) handshakes.on_hang_up(connection().id);
  handshakes.forget(connection().id);
  if (cut_off) return watched_->run.on_cut_off(peers_[other(side)]);
  if (!member || !established_) return;
  const bool both_seen = std::ranges::all_of(
      connection().ends, [](const Connection::End& end) { return end.seen() && !end.behind_hole; });
  watched_->run.on_parting({peers_[side], peers_[other(side)], child_ == side, both_seen,
                            packet.time - connection().first.time, packet});
}

void Link::finish() {
  if (wait_ != 0 && silence_) report_silence(Severity::error);
}

void Link::retire() {
  outsider_ = true;
  on_close(0, commons_.out.packet());
  for (Flow* flow : flows_) commons_.out.retire(*flow);
}

}  // namespace fabscope::oob
