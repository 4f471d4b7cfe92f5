#pragma once

#include "dissectors/mesh/link_context.h"

namespace fabscope::mesh {

/// A link's handshake. Each end opens with a JOIN, and this makes the checks that the members make of them.
class JoinCheck {
 public:
  JoinCheck(LinkContext& link, const FleetTable& fleets);

  /// Records who the sender is. True if the link should now be placed in a fleet.
  bool on_join(Side side, const Join& join, PacketRef packet);
  /// That end opened with something other than a JOIN.
  void on_foreign(Side side, PacketRef packet);
  /// Whether the next frame from `side` would be its first, and so must be a JOIN.
  bool expects_join(Side side) const { return ends_[side].expected; }
  /// Its first frame has passed, or was missed. Returns expects_join() as it was.
  bool pass_opening(Side side) { return std::exchange(ends_[side].expected, false); }
  /// Begins a wait if a JOIN has gone unanswered for `timeout`.
  void review(Duration timeout);
  /// The link closed before both ends had sent a beat. `closer_beat` includes a beat that was missed.
  void on_early_close(const Close& close, bool closer_beat);
  void end() { link_.out.end_wait(wait_); }

  bool joined(Side side) const { return static_cast<bool>(ends_[side].join.id); }
  /// Both JOINs passed every check that the wire allows.
  bool agreed() const { return agreed_; }
  bool rejected() const { return rejected_; }
  bool waiting() const { return wait_ != 0; }

 private:
  struct End {
    bool expected = false;
    bool foreign = false;
    PacketRef join;
  };

  bool has_peers(Side side) const;
  void report_mismatch(Side dialer, PacketRef packet);
  void wait_for_answer(Side side);

  LinkContext& link_;
  const FleetTable& fleets_;
  std::array<End, 2> ends_;
  bool agreed_ = false;
  bool rejected_ = false;
  WaitId wait_ = 0;
};

}  // namespace fabscope::mesh
