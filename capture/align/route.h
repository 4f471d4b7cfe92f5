#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "dissectors/core/model/alignment.h"

namespace fabscope::capture {

/// How far a sender's sequence numbers have been acknowledged, and which were sent again before that.
struct SendProgress {
  std::int64_t acknowledged = INT64_MIN;
  std::map<std::int64_t, std::pair<std::int64_t, std::uint64_t>> resent;  ///< begin to end and serial
};

struct Route;

/// A flow of a recognised protocol, on a Route.
struct RoutedFlow {
  RoutedFlow* reverse = nullptr;
  SendProgress progress = {};
  Route* route = nullptr;
  Alignment::Path path;
};

/// One direction between two transport endpoints whose hosts were both captured.
struct Route {
  /// A packet that left and is not in the receiver's file.
  struct Missing {
    PacketRef packet;
    RoutedFlow* flow = nullptr;  ///< null if it completed no message
    bool original = false;       ///< a first transmission that was not acknowledged as it stood
    bool lost = false;           ///< the Ledger's judgement
  };

  Endpoint src;
  Endpoint dst;
  bool tcp = false;
  std::size_t group = 0;
  Route* reverse = nullptr;
  FlowId flow_id = 0;
  RoutedFlow* flow = nullptr;  ///< the latest on it; null while nothing is recognised
  Duration longest_delay = {};

  SendProgress stream = {};                  ///< TCP only, in bytes
  std::optional<std::int64_t> highest = {};  ///< the end of the stream's bytes so far
  std::vector<Missing> missing = {};         ///< by time
  std::vector<Time> losses_inferred = {};    ///< when its protocol saw signs of loss
};

}  // namespace fabscope::capture
