#pragma once

#include <string>
#include <vector>

#include "dissectors/core/base/bytes.h"
#include "dissectors/core/base/result.h"
#include "dissectors/scif/wire.h"

namespace fabscope::scif {

struct Position {
  std::uint32_t offset = 0;
  bool lap = false;

  bool operator==(const Position&) const = default;
};

struct PendingFragment {
  std::uint32_t offset;
  Fragment fragment;
};

struct Occupancy {
  std::uint32_t in_use = 0;
  std::uint32_t contiguous = 0;  ///< at `end`
  std::uint32_t after_wrap = 0;
};

/// One dump of a receive segment.
struct Segment {
  std::uint32_t size = 0;
  Position start;
  Position end;
  std::optional<Occupancy> occupancy;    ///< empty if `start` and `end` are invalid
  std::optional<Header> header;          ///< empty if the ring does not show which
  std::vector<PendingFragment> pending;  ///< oldest first, with skip markers, up to the first invalid one
  /// Of the fragment before `start`, if it has one and is not yet overwritten.
  std::optional<std::uint32_t> last_read_seq;
  std::string defect;

  bool full() const { return occupancy && occupancy->in_use == size - kSlot; }
};

/// A damaged ring has a `defect`; the error is for bytes that are no ring at all.
Result<Segment> read_segment(Bytes memory, std::optional<Header> header = {});

}  // namespace fabscope::scif
