#pragma once

#include <absl/container/flat_hash_map.h>

#include "dissectors/core/base/lazy.h"
#include "dissectors/core/track/sequence_ring.h"
#include "dissectors/core/track/tracker.h"
#include "dissectors/rxd/direction_context.h"
#include "dissectors/rxd/wire.h"

namespace fabscope::rxd {

/// An operation's packets in one direction: those of a send, or the reply to a read or a fetch.
struct Transfer {
  std::uint64_t seq = 0;
  std::uint64_t packets = 1;
  PacketRef start = {};
  std::uint64_t size = 0;
  std::uint64_t tag = 0;
  Type type = Type::msg;  ///< of the operation, also in a reply
  bool size_known = true;

  std::uint64_t end() const { return seq + packets; }
};

/// Joins one direction's packets into operations. One is complete when its last packet is acknowledged.
class Transfers {
 public:
  /// Both take first copies only.
  void on_operation(const DirectionContext& context, const Packet& packet, PacketRef ref);
  void on_reply(const DirectionContext& context, const Packet& packet, Transfers& requester);

  /// When the newest operation that `ack` completes began; no packet if none. `reverse` began the replies.
  PacketRef complete_below(const DirectionContext& context, Flow& reverse, std::uint64_t ack, Time time);
  /// For operations that must have ended, though the capture does not show when.
  void forget_below(std::uint64_t seq);

  const Transfer* owner_of(std::uint64_t seq) const {
    const std::size_t above = open_.index_above(seq);
    return above > 0 && seq < open_[above - 1].end() ? &open_[above - 1] : nullptr;
  }
  [[gnu::always_inline]] void prefetch(bool for_ack) const {
    open_.prefetch_pair(for_ack ? 0 : open_.size() - 1);
  }
  void report(const Flow& flow, Report& report) const;

 private:
  Transfer* open_request(const DirectionContext& context, std::uint32_t slot);
  Transfer& open(const DirectionContext& context, std::uint64_t seq);

  SequenceRing<Transfer> open_;
  Lazy<absl::flat_hash_map<std::uint32_t, Transfer>>
      unanswered_;  // by slot, which is reused only once it is free
};

}  // namespace fabscope::rxd
