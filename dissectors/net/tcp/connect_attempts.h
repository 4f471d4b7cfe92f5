#pragma once

#include "dissectors/core/track/flow_table.h"
#include "dissectors/core/track/stream.h"
#include "dissectors/net/findings.h"

namespace fabscope::net {

/// Dials that have not succeeded. A program retries from a new port each time, so they are followed by the
/// dialer's host and the listener.
class ConnectAttempts final : public ConnectWaits {
 public:
  ConnectAttempts(Publisher& out, const Config& config)
      : out_(out), config_(config), runs_(out, limit.dials) {}

  /// Takes the event in, and fills in its `run` and `waits`.
  void count(ConnectEvent& event);
  /// Then publishes the run's wait if it is due, unless a protocol has `explained` it.
  void judge(const ConnectEvent& event, bool explained);
  void withdraw(const ConnectEvent& event) override;
  /// Notes the dials that failed too briefly to be a wait, all in one entry.
  void finish();

 private:
  struct Run {
    ConnectRun facts;
    Time last;
    Duration longest_gap{};
    WaitId wait = 0;
    bool reported = false;  ///< as a wait, here or by a protocol
    EndpointPair key;
    std::unique_ptr<Timer> expiry = {};  ///< only with a wait

    /// When the dialer must have given up, if it sends no more.
    Time lapse() const;
    EvictionRank eviction_rank() const;
  };

  void end(Run& run, bool accepted);

  Publisher& out_;
  Config config_;
  FlowTable<EndpointPair, Run> runs_;
};

}  // namespace fabscope::net
