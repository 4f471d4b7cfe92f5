#pragma once

#include "dissectors/rxd/direction_context.h"
#include "dissectors/rxd/send_window.h"

namespace fabscope::rxd {

/// Tells loss from needless resends and from packets that only the capture missed, by accounting for ACKs.
///
/// An ACK that reports no newly finished packet was drawn by a copy of something already taken, by a fetch,
/// or by a packet that overtook a lost one. The first two are counted as excuses when they are sent. What is
/// left unexcused at one number, which then has to be sent again, is loss. So is an excuse that is never
/// used: with one packet in flight, a copy that draws no ACK is the only sign.
class Losses {
 public:
  /// For Sent::explained_before.
  std::uint32_t explained_so_far() const { return explained_; }

  void on_operation(const Packet& packet) {
    if (is_fetch(packet.type)) {
      ++explained_;
      ++expected_dup_acks_;
    }
    late_receives_ |= is_message(packet.type) && packet.has_sar();
  }
  /// A packet below the highest one seen. Returns whether it proves a loss.
  bool on_out_of_turn(const DirectionContext& context, const SendWindow& sent, std::uint64_t seq,
                      PacketRef ref);
  /// `window` is 0 unless the receiver follows version 2's rules for when to acknowledge.
  void on_advance(const DirectionContext& context, const SendWindow& sent, const SendWindow::Taken& taken,
                  std::uint64_t from, std::uint32_t window, PacketRef ref);
  /// Returns whether it was drawn by a packet above the one that is due.
  bool on_repeated_ack(const DirectionContext& context, const SendWindow& sent, PacketRef ref);
  /// With no ACKs in view: a hole was filled, and the packets behind it are being sent again.
  static void on_hole_resent(const DirectionContext& context, const Sent& filler);
  /// Numbers that must have arrived though the capture lacks them. They may still turn up out of order.
  void suspect_gap(const DirectionContext& context, const SendWindow& sent, std::uint64_t from,
                   PacketRef ref);
  void settle_gap(const DirectionContext& context, const SendWindow& sent);
  void finish(const DirectionContext& context, const SendWindow& sent, Time last_sent);

  /// Whether the packet that is due is known to have been lost.
  bool due_was_lost() const { return reported_; }
  std::uint32_t unexplained_dup_acks() const { return unexplained_dup_acks_; }
  void trust_from_start() { calibrated_ = true; }

 private:
  /// A resent operation whose spare ACKs have not all come.
  struct Awaited {
    std::uint64_t seq = 0;
    PacketRef first;
  };

  /// A packet or two missed by the capture can mimic a loss, so a faint hint counts only when it is not the
  /// first.
  bool corroborated(std::uint64_t seq);
  void note_unanswered_copy(const DirectionContext& context, const Awaited& packet);
  bool count_dup_ack(const SendWindow& sent);
  bool conclude(const DirectionContext& context, const SendWindow& sent, PacketRef ref);
  void note_silent_window(const DirectionContext& context, std::uint64_t ack, std::uint32_t window,
                          PacketRef ref);

  std::uint32_t explained_ = 0;             // wraps
  std::uint64_t expected_dup_acks_ = 0;     // not yet used
  std::uint32_t unexplained_dup_acks_ = 0;  // unexcused ACKs at the number that is due
  std::uint32_t silent_windows_ = 0;
  bool due_resent_ = false;
  bool reported_ = false;
  bool calibrated_ = false;     // no ACK can still be an answer to a packet from before the capture
  bool late_receives_ = false;  // a long message draws one more ACK when its receive is posted late
  bool capture_drops_ = false;
  std::uint64_t refused_below_ = 0;  // what was in flight behind the last loss belongs to it
  Awaited awaited_;
  std::optional<std::uint64_t> first_hint_;

  struct Gap {
    std::uint64_t from = 0;
    std::uint64_t to = 0;
    PacketRef shown_by;
  } gap_;
};

}  // namespace fabscope::rxd
