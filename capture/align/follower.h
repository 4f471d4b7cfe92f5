#pragma once

#include <map>
#include <memory>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "capture/align/in_transit.h"
#include "capture/align/ledger.h"
#include "capture/align/sites.h"
#include "dissectors/analyzer.h"
#include "dissectors/core/base/ring.h"

namespace fabscope::capture {

/// Follows each transmission from its sender's file to its receiver's. It runs an analysis of its own beside,
/// to learn each packet's flow and number, and what the protocols made of it.
class Follower final : private Sink {
 public:
  Follower(const Sites& sites, AnalyzerOptions options);

  /// The frames of all files, in the order of their corrected stamps.
  void feed(const Frame& frame);
  Alignment finish();

 private:
  /// How far a sender's numbers have been acknowledged, and which were sent again before that.
  struct Progress {
    std::int64_t acknowledged = INT64_MIN;
    std::map<std::int64_t, std::pair<std::int64_t, std::uint64_t>> resent;  // begin to end and serial
  };
  struct Stream {
    Progress progress;
    std::int64_t highest = 0;
  };
  /// The sequence numbers that a transmission takes, if it has `progress`.
  struct Numbers {
    const Progress* progress = nullptr;
    std::int64_t first = 0;
    std::int64_t end = 0;
    bool resend = false;

    bool acknowledged_without_resend(std::uint64_t serial) const;
  };
  struct Departure {
    PacketRef packet;
    Route* route;
    InTransit::Run run;
    std::int64_t outstanding;
    FlowId flow = 0;
    Numbers numbers = {};
  };
  struct Arrival {
    PacketRef packet;
    Route* route = nullptr;
    InTransit::Run run;
    std::uint64_t latest_serial = 0;
  };

  Needs needs() const override { return {.messages = true}; }
  void on_message(const Flow& flow, const Message& message) override;
  void on_finding(const FindingEvent& event) override;
  void on_wait(const Wait& wait) override { ledger_.note(wait); }

  void follow(const Transmission& seen, PacketRef packet);
  InTransit::Run run_of(const Transmission& seen, const Route& route);
  void depart(const Transmission& seen, PacketRef packet, Route& route);
  void number(Progress& progress, std::int64_t first, std::int64_t end, bool resend);
  void settle(Time now);
  void match(const Arrival& arrival);
  void give_up_oldest();

  const Sites& sites_;
  Ledger ledger_;
  Analyzer analyzer_;
  std::vector<std::unique_ptr<TransmissionReader>> readers_;

  InTransit in_transit_;
  std::map<std::uint64_t, Departure> departures_;  // by serial, until they arrive
  Ring<Arrival> arrivals_;
  std::uint64_t serial_ = 0;
  bool ended_ = false;
  std::map<FlowId, Progress> flows_;
  std::map<const Route*, Stream> streams_;

  // Of the frame being fed.
  PacketId packet_;
  Route* route_ = nullptr;
  Departure* departure_ = nullptr;
};

}  // namespace fabscope::capture
