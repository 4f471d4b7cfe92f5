#include "capture/align/in_transit.h"

#include <algorithm>

namespace fabscope::capture {

bool InTransit::arrive(const Run& run, std::uint64_t latest_serial,
                       absl::FunctionRef<void(std::uint64_t, std::int64_t)> credit) {
  bool whole = true;
  for (std::int64_t at = run.begin; at < run.end;) {
    auto piece = pieces_.upper_bound({run.space, at, latest_serial});
    if (piece != pieces_.begin() && std::prev(piece)->first.space == run.space &&
        std::prev(piece)->second > at) {
      --piece;
    }
    if (piece == pieces_.end() || piece->first.space != run.space || piece->first.begin >= run.end)
      return false;

    const Start start = piece->first;
    const std::int64_t end = piece->second;
    whole &= start.begin <= at;
    const std::int64_t from = std::max(at, start.begin);
    at = std::min(end, run.end);
    if (start.begin < from) {
      piece->second = from;
    } else {
      pieces_.erase(piece);
    }
    if (at < end) pieces_[{run.space, at, start.serial}] = end;
    credit(start.serial, at - from);
  }
  return whole;
}

void InTransit::forget(const Run& run, std::uint64_t serial, std::int64_t units) {
  // The oldest departure is given up first, so its pieces lead those that begin at the same place.
  auto piece = pieces_.lower_bound({run.space, run.begin, serial});
  while (units > 0 && piece != pieces_.end()) {
    if (piece->first.serial == serial) {
      units -= piece->second - piece->first.begin;
      piece = pieces_.erase(piece);
    } else {
      piece = pieces_.lower_bound({run.space, piece->first.begin + 1, serial});
    }
  }
}

}  // namespace fabscope::capture
