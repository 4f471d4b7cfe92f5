#pragma once

#include <optional>

#include "dissectors/core/base/ring.h"
#include "dissectors/mxoe/inbox.h"
#include "dissectors/mxoe/rendezvous.h"
#include "dissectors/mxoe/resends.h"

namespace fabscope::mxoe {

/// One sequence space: what one endpoint sends to another, and what that one acknowledges of it.
class Direction {
 public:
  /// A sequenced frame between track() and deliver().
  struct Tracked {
    std::int64_t position;
    Inbox::Arrival::Kind kind;
  };

  Direction(const Site& site, const Flow& reverse);

  Tracked track(const Packet& packet, const Datagram& frame, Marks& marks);
  void deliver(Tracked tracked, const Packet& packet, const Datagram& frame);
  /// A frame for the session before the present one, which its receiver refuses.
  void deliver_stale(const Packet& packet, const Datagram& frame);

  // What the receiver says.

  void on_ack(std::uint16_t ack, PacketRef packet, bool after_lost_acks = false);
  void on_liback(const Packet& truc, PacketRef packet);
  /// Its CONNECT names the number that it expects next.
  void on_expected(std::uint16_t number, PacketRef connect);
  /// Whether the refused packet may merely have outlived the job: a resend, or a message with no data.
  bool on_refused(std::uint16_t number);
  /// Whether that number awaits its acknowledgement.
  bool sent(std::uint16_t number) { return find_sent(Numbers::unwrap(number, inbox_.next())) != nullptr; }

  /// The numbers begin anew, at one that is not known yet.
  void reset();
  void finish();
  void report(Report& report) const;
  Standing standing() const;
  bool waiting() const { return resends_.waiting() || rendezvous_.waiting(); }
  Site& site() { return site_; }
  const Site& site() const { return site_; }
  Rendezvous& rendezvous() { return rendezvous_; }

 private:
  struct Sent {
    std::int64_t position = 0;
    PacketRef packet;
    std::uint32_t frame_length = 0;
    std::uint16_t resends = 0;
    Type type = Type::unknown;
    bool empty = false;
  };
  /// A start that a CONNECT named, before anything was sent from it.
  struct Withdrawn {
    std::uint16_t number;
    std::uint16_t replacement;
    PacketRef connect;
  };

  void start(std::uint16_t number, bool known);
  void synchronise(std::uint16_t number);
  std::uint16_t number_of(std::int64_t position) const;
  Sent* find_sent(std::int64_t position);
  void note_first_sighting(std::int64_t position, const Packet& packet, PacketRef ref, Marks& marks,
                           std::int64_t end_before);
  void note_repeat(std::int64_t position, const Packet& packet, PacketRef ref);
  void advance(std::int64_t acked, PacketRef packet, bool after_lost_acks);
  void give_up_holes();
  void note_missed(std::uint64_t count, PacketRef shown_by);
  void report_missed();
  bool sees_acks() const { return last_ack_.has_value(); }

  Site site_;
  const Flow& reverse_;
  Inbox inbox_;
  Ring<Sent> sent_;   // unacknowledged, by position
  Sent last_filled_;  // the latest that came out of order, and so is not among them
  std::int64_t acked_ = 0;
  PacketRef acked_by_;
  std::optional<std::uint16_t> last_ack_;
  std::uint8_t generation_ = 0;
  bool synchronised_ = false;
  bool used_ = false;  // something was sent since the start
  std::uint32_t last_acknum_ = 0;
  std::optional<Withdrawn> withdrawn_;
  std::optional<std::uint16_t> stale_next_;
  std::optional<std::pair<std::uint16_t, PacketRef>> void_ack_;  // a LIBACK to no session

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
