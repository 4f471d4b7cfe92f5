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
  void finish();
  void report(Report& report) const;
  void retire();
  EvictionRank eviction_rank() const;

 private:
  Conversation(const TrackerState& tracker, const Datagram& first, bool legacy,
               Publisher::Conversation flows);

  Direction& between(const Endpoint& src, const Endpoint& dst) {
    return (dst < src) == initiator_is_higher_ ? forward_ : backward_;
  }
  Publisher& out() const { return forward_.out(); }
  void track(const Packet& packet, const Datagram& datagram, Direction& own, Notes* notes);

  bool initiator_is_higher_;
  Layout layout_;
  Direction forward_;
  Direction backward_;
};

}  // namespace fabscope::rxd
