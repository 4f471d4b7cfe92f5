#pragma once

#include "dissectors/rxd/direction_context.h"
#include "dissectors/rxd/send_window.h"

namespace fabscope::rxd {

/// Tells loss from needless resends and from packets that only the capture missed, by accounting for ACKs.
///
/// An ACK that reports no newly finished packet is a duplicate ACK. Three things draw one: a copy of a packet
/// that was already taken, a fetch, and a packet that overtook a lost one. The first two are visible when
/// they are sent, so their duplicate ACKs are expected.
///
/// Send 1 to 4; ACK 1 three times; resend 1. Nothing explains the duplicate ACKs, so 1 was lost.
/// Send 1; resend 1; ACK 2 only once. The expected duplicate ACK never came, so one copy was lost.
class Losses {
 public:
  /// How many packets so far could explain a duplicate ACK. For Sent::explained_before.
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
  /// A resent operation whose duplicate ACKs have not all come.
  struct Awaited {
    std::uint64_t seq = 0;
    PacketRef first;
  };

  struct Gap {
    std::uint64_t from = 0;
    std::uint64_t to = 0;
    PacketRef shown_by;
  };
  /// Only flows with resends or gaps have one.
  struct History {
    std::uint64_t refused_below = 0;  ///< what was in flight behind the last loss belongs to it
    Awaited awaited;
    std::optional<std::uint64_t> first_hint;
    Gap gap;
  };

  /// A packet or two missed by the capture can mimic a loss, so a faint hint counts only when it is not the
  /// first.
  bool corroborated(std::uint64_t seq);
  void note_unanswered_copy(const DirectionContext& context, const Awaited& packet);
  bool count_dup_ack(const SendWindow& sent);
  bool conclude(const DirectionContext& context, const SendWindow& sent, PacketRef ref);
  void note_silent_window(const DirectionContext& context, std::uint64_t ack, std::uint32_t window,
                          PacketRef ref);

  std::uint64_t expected_dup_acks_ = 0;     // that have not come yet
  std::uint32_t explained_ = 0;             // wraps
  std::uint32_t unexplained_dup_acks_ = 0;  // at the number that is due
  bool silent_window_ = false;              // the last full window drew no ACK
  bool due_resent_ = false;
  bool reported_ = false;
  bool calibrated_ = false;     // no ACK can still be an answer to a packet from before the capture
  bool late_receives_ = false;  // a long message draws one more ACK when its receive is posted late
  bool capture_drops_ = false;
  bool awaiting_ = false;     // History::awaited is set
  bool gap_pending_ = false;  // History::gap is set
  Lazy<History> history_;
};

}  // namespace fabscope::rxd
