#pragma once

#include "dissectors/core/track/request_table.h"
#include "dissectors/mesh/exchange.h"
#include "dissectors/mesh/liveness.h"

namespace fabscope::mesh {

/// Pairs the requests on one link with their replies, for latency, refusals, and replies that never come.
class PendingRequests {
 public:
  PendingRequests(LinkContext& link, const Liveness& liveness)
      : link_(link),
        liveness_(liveness),
        requests_{Requests(link.out, limit.requests), Requests(link.out, limit.requests)} {}

  void on_frame(Side side, const Decoded& frame, PacketRef packet, Readings& readings);
  /// Reports and forgets the requests of `side` that are overdue.
  void review(Side side);
  /// Forgets the requests of `side`, whose replies will not be seen.
  void clear(Side side) { requests_[side].clear(); }
  void report(Side side, Report& report) const;

 private:
  struct Details {
    Exchange::Key key;
    std::optional<Duration> deadline;
    std::string about;
  };
  using Requests = RequestTable<Exchange::Key, Details>;

  void on_request(Side side, const Exchange& exchange, PacketRef packet);
  /// Returns what the request was about; empty if it was not seen.
  std::string on_reply(Side side, const Exchange& exchange, PacketRef packet, Readings& readings);
  void note_refusal(Side side, const Decoded& frame, PacketRef packet, std::string_view about);
  void note_job_failure(Side side, const Decoded& frame, PacketRef packet);
  Operation operation_of(Side side, const Requests::Request& request) const;

  LinkContext& link_;
  const Liveness& liveness_;
  std::array<Requests, 2> requests_;
  // Each side's last replies that matched no request. A capture may show a reply before its request.
  std::array<std::array<Exchange::Key, 2>, 2> early_replies_{};
};

}  // namespace fabscope::mesh
