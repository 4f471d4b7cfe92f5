#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "dissectors/core/model/wait.h"

namespace fabscope {

/// How far one clock is ahead of another: by `offset` when it reads `at`, gaining `drift` seconds a second.
struct Skew {
  Duration offset = {};
  double drift = 0;
  Time at = {};

  Duration offset_at(Time stamp) const {
    return offset + Duration(static_cast<std::int64_t>(drift * static_cast<double>((stamp - at).count())));
  }
  /// What the other clock read. A record without a stamp stays so.
  Time correct(Time stamp) const { return stamp <= Time() ? stamp : stamp - offset_at(stamp); }
};

/// What captures from several hosts say when they are laid side by side.
struct Alignment {
  struct File {
    Skew skew;                       ///< against the first file of its group
    std::size_t group = 0;           ///< the first of the files that it could be aligned with
    std::size_t via = 0;             ///< the file that it was compared with
    std::optional<Duration> error;   ///< either way; unknown after one-way traffic
    std::vector<std::string> hosts;  ///< the addresses at whose end it was taken
    std::uint64_t missed = 0;        ///< packets that provably passed and are not in it
    bool timing_disagrees = false;   ///< it shares packets with a file that no steady clock would explain
    bool empty = false;
    bool idle = false;  ///< nothing is recognised in its whole group, so it is no loss if that stands apart
  };
  /// A flow that was captured at both ends.
  struct Path {
    FlowId flow = 0;  ///< 0 if a full table left it untracked
    const Protocol* protocol = nullptr;
    Party src;
    Party dst;
    std::uint64_t lost = 0;       ///< left `src` and never reached the host of `dst`
    std::uint64_t not_taken = 0;  ///< times that the protocol showed loss though everything had arrived
    std::uint64_t uncertain = 0;  ///< not seen arriving, where the capture itself may be at fault
    PacketId first_lost = {};
    PacketId first_not_taken = {};
  };
  /// What became of the packets between waiter and holder while a wait lasted.
  enum class Fate : std::uint8_t { lost_on_the_way, lost_on_the_way_back, not_taken, none_lost };

  std::vector<File> files;    ///< by PacketId::file()
  std::size_t reference = 0;  ///< the first file, and so the group, that is not idle
  std::vector<Path> paths;    ///< those with something missing, worst first
  std::map<WaitId, Fate> fates;
  /// Findings, by index, that rest on silence between hosts whose captures had both ended.
  std::set<std::uint32_t> unwatched;
  std::uint64_t followed = 0;  ///< transmissions seen at both ends
  std::vector<const Limit*> limits_reached;
};

}  // namespace fabscope
