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
  Direction(const DirectionContext& context, Direction& reverse);

  // What this side sent.
  void on_rts(const Packet& packet, const Datagram& datagram, Notes* notes);
  void on_sequenced(const Packet& packet, const Datagram& datagram, Notes* notes);
  // What the other side answered.
  void on_cts(const Packet& packet, PacketRef ref, Notes* notes);
  void on_ack(const Packet& packet, PacketRef ref, Notes* notes);
  void on_unreachable(const Unreachable& error);

  // Prefetching for a sequenced packet or its ACK, a pointer deeper each.
  void expect_own() const {
    prefetch_between(this, &stalls_);
    prefetch(&stalls_, Stalls::kSteadyBytes);
  }
  void expect_as_reverse() const { prefetch_between(this, &sent_); }
  void expect_flows(bool for_ack) const {
    prefetch_between(&context_.flow, for_ack ? &context_.flow.latency + 1 : &context_.flow.round_trip);
    prefetch_between(&reverse_.context_.flow, &reverse_.context_.flow.round_trip);
    sent_.expect(for_ack);
    transfers_.expect(for_ack);
  }
  void expect_counts(bool for_ack, Time stamp) const {
    if (!for_ack) return prefetch(context_.flow.types.data(), 1);
    prefetch(reverse_.context_.flow.types.data() + static_cast<std::size_t>(Type::ack), 1);
    context_.flow.round_trip.expect(stamp - last_sent_.time);
    context_.flow.latency.expect(stamp - last_sent_.time);
  }

  void finish();
  void end_waits();
  void report(Report& report) const;
  bool waiting() const { return stalls_.waiting() || handshake_.waiting(); }
  Flow& flow() const { return context_.flow; }

 private:
  /// A restart is suspected at an RTS on a used conversation, and proved by the packets that follow.
  enum class Epoch : std::uint8_t { steady, own_rts, peer_rts, awaiting_first_ack };

  /// Whether the capture sees the way back.
  bool sees_acks() const { return reverse_.flow().bytes > 0; }
  std::uint32_t window() const { return version1_ && steady_windows_ < kSteadyWindows ? 0 : window_; }

  void complete_handshake() {
    if (std::exchange(in_handshake_, false)) [[unlikely]] {
      handshake_.complete(context_);
    }
  }
  void prepare_for(std::uint64_t seq);
  void begin_epoch();
  void on_first_copy(const Packet& packet, const Datagram& datagram, bool late, Notes* notes);
  void on_repeat(const Packet& packet, const Datagram& datagram, Notes* notes);
  void weigh_resends(std::uint64_t from, std::uint64_t resends);
  void infer_taken(std::uint64_t below, PacketRef ref);
  void take_window(const Packet& ack);
  void on_advance(std::uint64_t ack, PacketRef ref, Notes* notes);
  void review(Time now);

  // 1.7.0 and 1.7.1 put a slot number where the window is; only a constant can be a window.
  static constexpr std::uint32_t kSteadyWindows = 4;

  // Ordered for the cache: first what the other direction reads, last what steady traffic leaves alone.
  DirectionContext context_;
  Direction& reverse_;
  Time last_heard_;
  bool in_handshake_ = false;
  SendWindow sent_;
  PacketRef last_sent_;
  std::uint64_t last_seq_ = 0;
  std::uint64_t resends_needed_below_ = 0;  // what was in flight at the last loss or stall
  std::uint64_t distinct_ = 0;
  std::optional<std::uint64_t> last_ack_;
  std::uint32_t window_ = 0;  // the last that was not 0
  std::uint32_t steady_windows_ = 0;
  bool version1_ = false;
  bool refused_ = false;
  bool handshake_seen_ = false;
  Epoch epoch_ = Epoch::steady;
  Timer timer_;
  Storm storm_;
  Transfers transfers_;
  Losses losses_;
  Stalls stalls_;
  Handshake handshake_;
  std::uint64_t repeated_ = 0;
};

}  // namespace fabscope::rxd
