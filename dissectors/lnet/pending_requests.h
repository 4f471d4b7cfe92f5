#pragma once

#include <optional>

#include "dissectors/core/track/request_table.h"
#include "dissectors/core/track/tracker.h"
#include "dissectors/lnet/limits.h"
#include "dissectors/lnet/wire.h"

namespace fabscope::lnet {

/// Pairs the PUTs of one direction with their ACKs, and its GETs with their REPLYs. They pair by handle: an
/// ACK's match bits are in its sender's byte order.
class PendingRequests {
 public:
  /// `flow` is that of the requests.
  PendingRequests(Publisher& out, Flow& flow) : out_(out), flow_(flow), open_(out, limit.requests) {}

  /// `request.wants_answer()` must hold.
  void on_request(const Header& request, PacketRef packet);
  /// The request that an ACK or REPLY answers, if it was seen.
  std::optional<PacketRef> on_answer(const Header& answer, Time time);

  void forget() { open_.clear(); }
  void report(Report& report) const;

 private:
  struct Details {
    Type type;
    std::uint32_t size;
    std::uint32_t portal;
    std::uint64_t match_bits;
  };
  using Table = RequestTable<Handle, Details>;

  Operation operation_of(const Table::Request& request) const;

  Publisher& out_;
  Flow& flow_;
  Table open_;
};

}  // namespace fabscope::lnet
