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
  /// When a packet with these numbers left.
  struct Copy {
    std::int64_t first = 0;
    std::int64_t end = INT64_MIN;
    Time time = {};
  };

  std::int64_t acknowledged = INT64_MIN;
  Copy oldest_arrived = {};  ///< the latest resend to arrive of the lowest number that is not acknowledged
  std::map<std::int64_t, std::pair<std::int64_t, std::uint64_t>> resent;  ///< begin to end and serial

  void note_arrival(const Copy& resend) {
    if (oldest_arrived.end <= acknowledged || resend.first <= oldest_arrived.first) oldest_arrived = resend;
  }
};

struct Route;

/// A flow of a recognised protocol, on a Route.
struct RoutedFlow {
  RoutedFlow* reverse = nullptr;
  SendProgress progress = SendProgress();
  Route* route = nullptr;
  Alignment::Path path;
};

/// One direction between two transport endpoints whose hosts were both captured.
struct Route {
  /// A packet that left and is not in the receiver's file.
  struct Missing {
    enum class Judgement : std::uint8_t { unwatched, uncertain, lost };

    PacketRef packet;
    RoutedFlow* flow = nullptr;  ///< null if it completed no message
    std::optional<std::int64_t> number = {};
    bool original = false;  ///< a first transmission that was not acknowledged as it stood
    Judgement judgement = Judgement::unwatched;

    bool lost() const { return judgement == Judgement::lost; }
  };

  Endpoint src;
  Endpoint dst;
  bool tcp = false;
  bool ever_arrives = false;
  /// Of the files at `src`. Those at the other end have another if they share no packet with them.
  std::size_t group = 0;
  Route* reverse = nullptr;
  FlowId flow_id = 0;
  RoutedFlow* flow = nullptr;  ///< the latest on it; null while nothing is recognised
  Duration longest_delay = {};
  Time last_resend_arrived = {};

  SendProgress stream = {};                  ///< TCP only, in bytes
  std::optional<std::int64_t> highest = {};  ///< the end of the stream's bytes so far
  std::vector<Missing> missing = {};         ///< by time
  std::vector<Time> losses_inferred = {};    ///< when its protocol saw signs of loss
};

}  // namespace fabscope::capture
