#pragma once

#include <optional>

#include "dissectors/core/track/sequence_ring.h"
#include "dissectors/mxoe/rendezvous.h"
#include "dissectors/mxoe/reorder_buffer.h"
#include "dissectors/mxoe/resends.h"

namespace fabscope::mxoe {

/// One sequence space: what one endpoint sends to another, and what that one acknowledges of it.
class Direction {
 public:
  /// A sequenced frame between track() and deliver().
  struct Tracked {
    std::int64_t position;
    ReorderBuffer::Arrival::Kind kind;
  };

  Direction(const DirectionContext& context, const Flow& reverse);

  Tracked track(const Packet& packet, const Datagram& frame, Marks& marks);
  void deliver(Tracked tracked, const Packet& packet, const Datagram& frame);
  /// A frame for the session before the present one, which its receiver refuses.
  void deliver_stale(const Packet& packet, const Datagram& frame);

  /// The sender's CONNECT request makes the receiver forget a NOTIFY that it already has.
  void on_connect_request();

  // Packets from the receiver.

  void on_ack(std::uint16_t ack, PacketRef packet, bool after_lost_acks = false);
  void on_liback(const Packet& truc, PacketRef packet);
  /// The receiver's CONNECT names the sequence number that it expects next.
  void on_start_announced(std::uint16_t number, PacketRef connect);
  /// A NACK. Returns whether the end of a job explains it: it refuses a resend, or a message with no data.
  bool on_refused(std::uint16_t number);
  /// Whether that number awaits its acknowledgement.
  bool sent(std::uint16_t number) { return sent_.find(Numbers::unwrap(number, reorder_.next())) != nullptr; }

  /// Restarts the sequence space; the next packet shows its first number.
  void reset();
  void finish();
  void report(Report& report) const;
  ChannelStatus status() const;
  bool waiting() const { return resends_.waiting() || rendezvous_.waiting(); }
  DirectionContext& context() { return context_; }
  const DirectionContext& context() const { return context_; }
  Rendezvous& rendezvous() { return rendezvous_; }

 private:
  struct Sent {
    std::int64_t seq = 0;  // the position
    PacketRef packet;
    std::uint32_t frame_length = 0;
    std::uint16_t resends = 0;
    Type type = Type::unknown;
    bool empty = false;
    bool fills_hole = false;  // so it was sent before, and gives no round trip
  };
  /// A number that the receiver expected, and replaced before anything was sent.
  struct ReplacedStart {
    std::uint16_t number;
    std::uint16_t replacement;
    PacketRef shown_by;
  };

  void start(std::uint16_t number, bool known);
  void synchronise(std::uint16_t number);
  /// The receiver now expects `number`, whatever was sent or expected before.
  void restart_at(std::uint16_t number, PacketRef shown_by);
  std::uint16_t number_of(std::int64_t position) const;
  Sent& remember(std::int64_t position, const Packet& packet, PacketRef ref);
  void note_first_transmission(std::int64_t position, const Packet& packet, PacketRef ref, Marks& marks,
                               std::int64_t end_before);
  void note_repeat(std::int64_t position, const Packet& packet, PacketRef ref);
  void advance(std::int64_t acked, PacketRef packet, bool after_lost_acks);
  Direction& reverse() const;
  /// Whether `packet` is the oldest unacknowledged one, and longer than any that has arrived.
  bool is_stuck_oversize(PacketId packet) const;
  void skip_holes();
  void note_missed(std::uint64_t count, PacketRef shown_by);
  void report_missed();
  bool sees_acks() const { return last_ack_.has_value(); }

  DirectionContext context_;
  const Flow& reverse_;
  ReorderBuffer reorder_;
  SequenceRing<Sent> sent_;  // unacknowledged
  std::int64_t acked_ = 0;
  PacketRef acked_by_;
  Time acknowledged_at_;  // earlier than acked_by_ if the capture missed a LIBACK
  std::optional<std::uint16_t> last_ack_;
  std::uint8_t generation_ = 0;
  bool synchronised_ = false;
  bool used_ = false;  // something was sent since the start
  std::uint32_t last_acknum_ = 0;
  std::optional<ReplacedStart> replaced_start_;
  std::optional<std::uint16_t> previous_session_next_;
  std::optional<std::uint16_t> stale_next_;
  std::optional<std::pair<std::uint16_t, PacketRef>> sessionless_ack_;  // a LIBACK to no session

  std::uint64_t repeated_ = 0;
  Time last_repeat_;
  std::uint64_t missed_ = 0;
  std::uint64_t missed_unreported_ = 0;
  PacketRef missed_shown_by_;
  Timer gap_timer_;

  Resends resends_;
  Rendezvous rendezvous_;
};

}  // namespace fabscope::mxoe
