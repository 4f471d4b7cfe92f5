#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "capture/align/sites.h"

namespace fabscope::capture {

/// A packet that takes longer than this from one host to the other is not known again.
constexpr Duration kLongestTransit = 1s;

/// One direction between two transport endpoints whose hosts were both captured.
struct Route {
  struct Missing {
    PacketRef packet;
    FlowId flow = 0;        ///< 0 if it completed no message
    bool original = false;  ///< a first transmission that was not acknowledged as it stood
    bool lost = false;      ///< the Ledger's judgement
  };

  Endpoint src;
  Endpoint dst;
  bool tcp = false;
  std::size_t group = 0;
  Route* reverse = nullptr;
  FlowId flow = 0;  ///< the latest on it; 0 while nothing is recognised
  std::uint64_t sent = 0;
  Duration longest_delay = {};
  std::vector<Missing> missing = {};       ///< by time
  std::vector<Time> losses_inferred = {};  ///< when its protocol saw signs of loss
};

/// Keeps what went missing, and decides what was lost. A packet that only a capture missed was not.
class Ledger {
 public:
  explicit Ledger(const Sites& sites) : sites_(sites), misses_(sites.files().size()) {}

  /// Null once the table is full.
  Route* route(const Endpoint& src, const Endpoint& dst, bool tcp, std::size_t group);

  void note(const Flow& flow, Route& route);
  void note(const FindingEvent& event);
  /// A finding that was concluded because time passed.
  void note_silence(const FindingEvent& event);
  void note(const Wait& wait);
  void arrived(Route& route, Duration delay);
  /// It is not in the receiver's file, though it was acknowledged.
  void arrived_unseen(const Route& route, Time time);
  void never_left(const Route& route, Time time);
  void never_arrived(Route& route, Route::Missing missing);
  void limit_reached(const Limit& reached);

  Alignment close();

 private:
  struct KnownFlow {
    Route* route;
    Alignment::Path path;
  };
  struct InferredLoss {
    FlowId flow;
    PacketRef packet;
    Time concluded;
  };
  struct Waiting {
    FlowId flow;
    bool waiter_sends;  // on that flow
    Time since;
    std::optional<Time> ended;
  };
  using Ends = std::pair<std::size_t, std::size_t>;

  bool has_room();
  /// The sender's file and the receiver's, if both would hold a packet sent at any time in the span.
  std::optional<Ends> ends_of(const Route& route, Time from, Time to) const;
  void note_miss(const Route& route, Time time, std::size_t Ends::*end);
  void judge(Route& route);
  void judge(const InferredLoss& loss);
  std::optional<Alignment::Fate> fate_of(const Waiting& wait) const;

  const Sites& sites_;
  Alignment result_;
  absl::flat_hash_map<std::tuple<Endpoint, Endpoint, bool>, std::unique_ptr<Route>> routes_;
  std::map<FlowId, KnownFlow> flows_;
  std::vector<std::vector<Time>> misses_;  // for each file, when it lacks a packet that passed
  std::vector<InferredLoss> inferred_;
  std::map<WaitId, Waiting> waits_;
  std::set<std::pair<std::string, std::string>> silent_while_watched_;  // by the parties' names
  std::size_t entries_ = 0;
};

}  // namespace fabscope::capture
