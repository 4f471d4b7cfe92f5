#pragma once

#include "dissectors/oob/jobs.h"

namespace fabscope::oob {

/// Which job a connection belongs to, and which of its daemons are at the two ends.
class LinkEnds {
 public:
  explicit LinkEnds(const Connection& connection)
      : connection_id_(connection.id),
        peers_{Peer{connection.ends[0].endpoint}, Peer{connection.ends[1].endpoint}} {}

  void join(Jobs::Handle tracked);
  /// From a header that names this hop's own sender and receiver.
  void name(Side side, const Name& sender, const Name& receiver);
  /// From any message between daemons, where the capture holds no handshake.
  void infer(Side side, const Header& header, Era era);
  /// That end has answered a PROBE with its name.
  void set_vpid(Side side, std::uint32_t vpid) { peers_[side].vpid = vpid; }
  /// The capture may lack messages that `side` sent, all of them before `until`.
  void note_missed(Side side, Time until = Time::max());
  /// `side` has sent an order, so whatever was missed before it was not the order to exit.
  void note_order(Side side);
  /// From now on the connection says nothing of the job's health.
  void mark_foreign() { foreign_ = true; }

  /// Null until join().
  const Jobs::Handle& tracked() const { return tracked_; }
  const Peer& operator[](Side side) const { return peers_[side]; }
  bool is_child(Side side) const { return child_ == side; }
  bool missed(Side side) const { return missed_[side]; }
  /// Whether the capture may lack an order that told the child to exit.
  bool exit_order_missed() const;
  /// The ends are known from a header, and not guessed.
  bool named() const { return named_; }
  /// One end is a rank or a tool, whose silence or close is no fault.
  bool foreign() const { return foreign_; }

 private:
  std::uint64_t connection_id_;
  Jobs::Handle tracked_;
  std::array<Peer, 2> peers_;
  std::optional<Side> child_;
  std::array<bool, 2> missed_{};
  std::optional<bool> missed_since_order_;  // empty until the parent sends one
  bool has_all_orders_ = false;             // it counts in Job::links_with_all_orders
  bool named_ = false;
  bool foreign_ = false;
};

}  // namespace fabscope::oob
