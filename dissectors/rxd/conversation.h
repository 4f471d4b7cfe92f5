#pragma once

#include "dissectors/core/track/flow_table.h"
#include "dissectors/rxd/direction.h"

namespace fabscope::rxd {

/// Two endpoints that are known to speak RXD.
class Conversation {
 public:
  /// `first` is the earliest datagram between them; it is not tracked here.
  Conversation(const TrackerState& tracker, const Datagram& first, bool legacy);

  void on_datagram(const Datagram& datagram);
  void on_unreachable(const Unreachable& error) { between(error.src, error.dst).on_unreachable(error); }
  [[gnu::always_inline]] void prefetch(const Datagram& next) const {
    const bool ack = next.payload.captured.size() > 1 && Type{next.payload.captured[1]} == Type::ack;
    (is_forward(next.src, next.dst) != ack ? forward_ : backward_).prefetch(ack);
  }
  void finish();
  void report(Report& report) const;
  void retire();
  EvictionRank eviction_rank() const;

 private:
  Conversation(const TrackerState& tracker, const Datagram& first, bool legacy,
               Publisher::Conversation flows);

  bool is_forward(const Endpoint& src, const Endpoint& dst) const {
    return (dst < src) == initiator_is_higher_;
  }
  Direction& between(const Endpoint& src, const Endpoint& dst) {
    return is_forward(src, dst) ? forward_ : backward_;
  }
  Publisher& out() const { return forward_.out(); }
  void track(const Packet& packet, const Datagram& datagram, Direction& own, Direction& answered,
             Notes* notes);
  void track_and_publish(const Packet& packet, const Datagram& datagram, Direction& own, Direction& answered);
  void note_malformed(const Packet& packet, PacketRef ref, Flow& flow) const;

  bool initiator_is_higher_;
  Layout layout_;
  Direction forward_;
  Direction backward_;
};

}  // namespace fabscope::rxd
