#pragma once

#include "dissectors/core/track/flow_table.h"
#include "dissectors/rxd/direction.h"

namespace fabscope::rxd {

/// Two endpoints that are known to speak RXD.
class Conversation {
 public:
  /// `first` is the earliest datagram between them; it is not tracked here.
  Conversation(Publisher& out, const Config& config, const Datagram& first, bool legacy);

  void on_datagram(const Datagram& datagram);
  void on_unreachable(const Unreachable& error) { from(error.src).on_unreachable(error); }
  // Prefetching, a pointer deeper each; Direction goes on from here.
  void expect() const { prefetch_between(this, &forward_); }
  const Direction& expect_from(const Endpoint& sender) {
    const Direction& own = from(sender);
    own.expect_own();
    (&own == &forward_ ? backward_ : forward_).expect_as_reverse();
    return own;
  }

  void finish();
  void report(Report& report) const;
  void retire();
  EvictionRank eviction_rank() const;

 private:
  Conversation(Publisher& out, const Config& config, const Datagram& first, bool legacy,
               Publisher::Conversation flows);

  Direction& from(const Endpoint& sender) { return sender == initiator_ ? forward_ : backward_; }
  void track(const Packet& packet, const Datagram& datagram, Direction& own, Notes* notes);

  Publisher& out_;
  Endpoint initiator_;
  Layout layout_;
  Direction forward_;
  Direction backward_;
};

}  // namespace fabscope::rxd
