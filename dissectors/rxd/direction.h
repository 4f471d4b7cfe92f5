#pragma once

#include "dissectors/rxd/handshake.h"
#include "dissectors/rxd/losses.h"
#include "dissectors/rxd/stalls.h"
#include "dissectors/rxd/storm.h"
#include "dissectors/rxd/transfers.h"

namespace fabscope::rxd {

/// What the tracker adds to a message. Null where no sink wants messages.
struct Notes {
  Readings readings;
  Marks marks;
};

/// One sender's sequence space: its packets, and the ACKs and CTS that answer them.
class Direction {
 public:
  Direction(const DirectionContext& context, Direction& reverse) : context_(context), reverse_(reverse) {}

  // What this side sent.
  void on_rts(const Packet& packet, const Datagram& datagram, Notes* notes);
  void on_sequenced(const Packet& packet, const Datagram& datagram, Notes* notes);
  // What the other side answered.
  void on_cts(const Packet& packet, PacketRef ref, Notes* notes);
  void on_ack(const Packet& packet, PacketRef ref, Notes* notes);
  void on_unreachable(const Unreachable& error);

  void on_heard_back() { sees_acks_ = true; }

  /// What a packet of this side, or the ACK of one, touches outside this object.
  [[gnu::always_inline]] void prefetch(bool for_ack) const {
    const Flow& counted = for_ack ? reverse_.flow() : flow();
    prefetch_bytes(&counted, Flow::kCountedBytes);
    if (for_ack) prefetch_bytes(&flow().round_trip, 2 * sizeof(Histogram));
    sent_.prefetch(for_ack);
    transfers_.prefetch(for_ack);
  }
  void finish();
  void end_waits();
  void report(Report& report) const;
  bool waiting() const { return stalls_->waiting() || handshake_->waiting(); }
  Direction& reverse() const { return reverse_; }
  Publisher& out() const { return context_.out(); }
  Flow& flow() const { return context_.flow; }

 private:
  /// A restart is suspected at an RTS on a used conversation, and proved by the packets that follow.
  enum class Epoch : std::uint8_t { steady, own_rts, peer_rts, awaiting_first_ack };

  std::uint32_t window() const { return version1_ && steady_windows_ < kSteadyWindows ? 0 : window_; }

  std::uint64_t sequenced_packets() const { return distinct_ + repeated_; }
  void complete_handshake() {
    if (in_handshake_) [[unlikely]] {
      end_handshake();
    }
  }
  void end_handshake();
  void prepare_for(std::uint64_t seq);
  void begin_epoch();
  void on_first_copy(const Packet& packet, const Datagram& datagram, bool late, Notes* notes);
  Sent* count_resend(std::uint64_t seq, PacketRef ref);
  void on_repeat(const Packet& packet, const Datagram& datagram, Notes* notes);
  void weigh_resends(std::uint64_t from, std::uint64_t resends);
  void infer_taken(std::uint64_t below, PacketRef ref);
  void take_window(const Packet& ack);
  void on_advance(std::uint64_t ack, PacketRef ref, Notes* notes);
  void note_progress(PacketRef ref);
  bool may_stall() const;
  void arm(Time due);
  void review(Time now);

  // 1.7.0 and 1.7.1 put a slot number where the window is; only a constant can be a window.
  static constexpr std::uint8_t kSteadyWindows = 4;

  DirectionContext context_;
  Direction& reverse_;
  SendWindow sent_;
  Transfers transfers_;
  Losses losses_;
  Storm storm_;
  PacketRef last_sent_;
  PacketRef last_progress_;
  Time last_heard_;
  std::uint64_t last_seq_ = 0;
  std::uint64_t last_ack_ = 0;
  std::uint64_t resends_needed_below_ = 0;  // what was in flight at the last loss or stall
  std::uint64_t distinct_ = 0;
  std::uint64_t repeated_ = 0;
  std::uint32_t window_ = 0;  // the last that was not 0
  std::uint8_t steady_windows_ = 0;
  Epoch epoch_ = Epoch::steady;
  bool sees_acks_ = false;  // the capture holds packets of the way back
  bool acknowledged_ = false;
  bool version1_ = false;
  bool refused_ = false;
  bool in_handshake_ = false;
  bool handshake_seen_ = false;
  bool watching_sender_ = false;  // the timer fires by a stall time after `last_sent_`

  // Steady traffic has none of these.
  Lazy<Handshake> handshake_;
  Lazy<Stalls> stalls_;
  std::unique_ptr<Timer> timer_;
};

}  // namespace fabscope::rxd
