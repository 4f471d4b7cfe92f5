#include "dissectors/oob/link_ends.h"

namespace fabscope::oob {

void LinkEnds::join(Jobs::Handle tracked) {
  tracked_ = std::move(tracked);
  for (const Side side : {Side{0}, Side{1}}) {
    if (missed_[side]) note_missed(side);
  }
}

void LinkEnds::name(Side side, const Name& sender, const Name& receiver) {
  if (std::exchange(named_, true)) return;
  foreign_ =
      !sender.is_daemon() || !receiver.is_daemon() || !sender.same_mpirun(receiver) || sender == receiver;
  if (foreign_) return;
  Job& job = tracked_->job;
  if (child_ && peers_[*child_].vpid != (*child_ == side ? sender : receiver).vpid) {
    job.daemon(*peers_[*child_].vpid).address.reset();  // the guess was one of its descendants
  }
  peers_[side].vpid = sender.vpid;
  peers_[other(side)].vpid = receiver.vpid;
  child_ = sender.vpid > receiver.vpid ? side : other(side);
  for (const Peer& peer : peers_) job.place(*peer.vpid, peer.endpoint);
  job.daemon(*peers_[*child_].vpid).parent = peers_[other(*child_)].vpid;
  has_all_orders_ = !missed_[other(*child_)];
  job.links_with_all_orders += has_all_orders_ ? 1 : 0;
}

/// Without the handshake, only a broadcast names the hop. Until one comes, the child is taken to be the
/// lowest origin, since a daemon's descendants have higher vpids.
void LinkEnds::infer(Side side, const Header& header, Era era) {
  if (header.hop) return name(side, header.hop->first, header.hop->second);
  // A halt is also sent from mpirun to each daemon, through the tree.
  const bool for_descendant = child_ && header.destination.vpid > peers_[*child_].vpid;
  if (topic_of(era, header.tag) == Topic::broadcast && !for_descendant)
    return name(side, header.origin, header.destination);
  if (header.destination.vpid != kMpirun ||
      (child_ && (child_ != side || peers_[side].vpid <= header.origin.vpid)))
    return;
  Job& job = tracked_->job;
  if (job.daemon(header.origin.vpid).address) return;  // its address is known from a hop nearer to it
  if (child_) job.daemon(*peers_[side].vpid).address.reset();
  child_ = side;
  peers_[side].vpid = header.origin.vpid;
  job.arrive(header.origin.vpid).address = peers_[side].endpoint.with_port(0);
}

void LinkEnds::note_order(Side side) {
  if (named_ && child_ == other(side)) missed_since_order_ = false;
}

bool LinkEnds::exit_order_missed() const {
  // A daemon's orders come over one link, except before 1.8.
  const Job& job = tracked_->job;
  return missed_since_order_ && job.era() >= Era::v1_8 ? *missed_since_order_ : job.orders_missed;
}

void LinkEnds::note_missed(Side side, Time until) {
  missed_[side] = true;
  if (missed_since_order_ && child_ != side) missed_since_order_ = true;
  if (!tracked_ || foreign_) return;
  Job& job = tracked_->job;
  if (child_ != side) {
    job.orders_missed = true;
    job.links_with_all_orders -= std::exchange(has_all_orders_, false) ? 1 : 0;
  }
  if (child_ != other(side)) {
    job.reports_missed = true;
    // Before the launch there is no rank to report on.
    if ((job.stage == Job::Stage::launched && until >= job.launch_order.time) || !job.seen_starting)
      (named_ ? job.daemon(*peers_[side].vpid).reports_missed : job.unplaced_reports_missed) = true;
  }
  tracked_->launch.handshakes().forget(connection_id_);
}

}  // namespace fabscope::oob
