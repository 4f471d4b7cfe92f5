#pragma once

#include "dissectors/rxd/send_window.h"
#include "dissectors/rxd/site.h"

namespace fabscope::rxd {

/// Tells loss from needless resends and from packets that only the capture missed, by accounting for ACKs.
///
/// An ACK that reports no newly finished packet was drawn by a copy of something already taken, by a fetch,
/// or by a packet that overtook a lost one. The first two are counted as excuses when they are sent. What is
/// left unexcused at one number, which then has to be sent again, is loss. So is an excuse that is never
/// used: with one packet in flight, a copy that draws no ACK is the only sign.
class Losses {
 public:
  /// For Sent::excuses_before.
  std::uint32_t excuses_issued() const { return issued_; }

  void on_operation(const Packet& packet) {
    if (is_fetch(packet.type)) {
      ++issued_;
      ++excuses_;
    }
    late_receives_ |= is_message(packet.type) && packet.has_sar();
  }
  /// A packet below the highest one seen. Returns whether it proves a loss.
  bool on_out_of_turn(const Site& site, const SendWindow& sent, std::uint64_t seq, PacketRef ref);
  /// `window` is 0 unless the receiver follows version 2's rules for when to acknowledge.
  void on_advance(const Site& site, const SendWindow& sent, const SendWindow::Taken& taken,
                  std::uint64_t from, std::uint32_t window, PacketRef ref);
  /// Returns whether it was drawn by a packet above the one that is due.
  bool on_repeated_ack(const Site& site, const SendWindow& sent, PacketRef ref);
  /// With no ACKs in view: a hole was filled, and the packets behind it are being sent again.
  static void on_hole_resent(const Site& site, const Sent& filler);
  /// Numbers that must have arrived though the capture lacks them. They may still turn up out of order.
  void suspect_gap(const Site& site, const SendWindow& sent, std::uint64_t from, PacketRef ref);
  void settle_gap(const Site& site, const SendWindow& sent);
  void finish(const Site& site, const SendWindow& sent, Time last_sent);

  /// Whether the packet that is due is known to have been lost.
  bool due_was_lost() const { return reported_; }
  std::uint32_t complaints() const { return complaints_; }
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
  void note_unanswered_copy(const Site& site, const Awaited& packet);
  bool excuse_or_complain(const SendWindow& sent);
  bool conclude(const Site& site, const SendWindow& sent, PacketRef ref);
  void note_silent_window(const Site& site, std::uint64_t ack, std::uint32_t window, PacketRef ref);

  std::uint32_t issued_ = 0;      // wraps
  std::uint64_t excuses_ = 0;     // not yet used
  std::uint32_t complaints_ = 0;  // unexcused ACKs at the number that is due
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
