#pragma once

#include <cstdint>
#include <map>
#include <tuple>

#include <absl/functional/function_ref.h>

namespace fabscope::capture {

/// What has left one host and not yet been seen at the other. A datagram is one unit in a space of its own.
/// A TCP segment is a run of its stream, since offload cuts and joins segments on the way.
class InTransit {
 public:
  struct Run {
    std::uint64_t space = 0;
    std::int64_t begin = 0;
    std::int64_t end = 1;
  };

  /// `serial` grows with each departure.
  void leave(const Run& run, std::uint64_t serial) { pieces_[{run.space, run.begin, serial}] = run.end; }
  /// Tells `credit` the serial and number of the units that this arrival accounts for. Of equal departures it
  /// picks the last up to `latest_serial`. False if some of the run was never seen leaving.
  bool arrive(const Run& run, std::uint64_t latest_serial,
              absl::FunctionRef<void(std::uint64_t, std::int64_t)> credit);
  /// Gives up the `units` that are left of a departure.
  void forget(const Run& run, std::uint64_t serial, std::int64_t units);

 private:
  struct Start {
    std::uint64_t space;
    std::int64_t begin;
    std::uint64_t serial;

    auto operator<=>(const Start&) const = default;
  };

  std::map<Start, std::int64_t> pieces_;  // to where each ends
};

}  // namespace fabscope::capture
