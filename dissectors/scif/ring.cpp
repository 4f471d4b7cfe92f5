#include "dissectors/scif/ring.h"

#include <algorithm>
#include <tuple>

#include "dissectors/core/model/cursor.h"
#include "dissectors/scif/decode.h"

namespace fabscope::scif {
namespace {

Position read_position(Cursor& in) {
  const std::uint32_t word = in.u32();
  return {word & ~kLapBit, (word & kLapBit) != 0};
}

bool is_slot(Position position) { return position.offset >= kSlot && position.offset % kSlot == 0; }

Fragment fragment_at(Bytes memory, std::uint32_t offset, Header header) {
  return decode(Payload::whole(memory).from(offset), header);
}

std::uint32_t padded_length(const Fragment& fragment, Header header) {
  return (static_cast<std::uint32_t>(header) + fragment.size + kSlot - 1) / kSlot * kSlot;
}

/// Only ob1 fragments and skip markers can be checked. Any bytes pass for another layer's fragment.
bool is_recognised(const Fragment& fragment) {
  return fragment.defect == nullptr && (fragment.skip() || fragment.ob1.type != ob1::Type::other);
}

std::optional<Occupancy> occupancy_of(const Segment& segment) {
  const auto inside = [&](Position position) { return is_slot(position) && position.offset < segment.size; };
  if (!inside(segment.start) || !inside(segment.end)) return std::nullopt;
  const std::uint32_t start = segment.start.offset;
  const std::uint32_t end = segment.end.offset;
  if (segment.start.lap == segment.end.lap) {
    if (start > end) return std::nullopt;
    return Occupancy{end - start, segment.size - end, start - kSlot};
  }
  if (start < end) return std::nullopt;
  return Occupancy{(segment.size - start) + (end - kSlot), start - end, 0};
}

/// The pending range, read with one of the two headers.
struct Parse {
  Header header;
  std::vector<PendingFragment> fragments = {};
  std::string defect = {};
  std::size_t recognised = 0;
  std::size_t with_payload = 0;

  auto score() const { return std::tuple(recognised, defect.empty(), with_payload); }
};

Parse parse_pending(Bytes memory, const Segment& segment, Header header) {
  Parse result{header};
  std::uint32_t offset = segment.start.offset;
  for (std::uint32_t left = segment.occupancy->in_use; left > 0;) {
    Fragment fragment = fragment_at(memory, offset, header);
    const std::uint32_t length = padded_length(fragment, header);
    if (fragment.defect == nullptr && length > left) fragment.defect = "it passes the producer's end";
    if (fragment.defect != nullptr) {
      result.defect = fmt::format("the pending fragment at offset {} (tag {:#04x}, size {}) is unsound: {}",
                                  offset, fragment.tag, fragment.size, fragment.defect);
      break;
    }
    const bool follows = header == Header::sequenced && !result.fragments.empty() &&
                         result.fragments.back().fragment.seq + 1 == fragment.seq;
    if (follows || is_recognised(fragment)) ++result.recognised;
    if (fragment.size > 0) ++result.with_payload;
    result.fragments.push_back({offset, fragment});
    left -= length;
    offset = offset + length >= segment.size ? kSlot : offset + length;
  }
  return result;
}

/// Every lap begins with a fragment in the first slot, pending or not.
std::optional<Header> header_of_first_slot(Bytes memory) {
  const bool plain = is_recognised(fragment_at(memory, kSlot, Header::plain));
  if (plain == is_recognised(fragment_at(memory, kSlot, Header::sequenced))) return std::nullopt;
  return plain ? Header::plain : Header::sequenced;
}

void read_pending(Bytes memory, Segment& segment) {
  Parse best = parse_pending(memory, segment, segment.header.value_or(Header::plain));
  if (!segment.header) {
    Parse other = parse_pending(memory, segment, Header::sequenced);
    if (best.recognised == other.recognised) segment.header = header_of_first_slot(memory);
    if (!segment.header && best.score() != other.score()) {
      segment.header = best.score() > other.score() ? best.header : other.header;
    }
    if (segment.header == Header::sequenced) best = std::move(other);
  }
  segment.pending = std::move(best.fragments);
  segment.defect = std::move(best.defect);
}

/// The number of the fragment that the consumer read last. A payload can overwrite the number in an older
/// lap's header, so it is trusted only in the first slot, or if it follows the number of the fragment before.
std::optional<std::uint32_t> last_read_seq(Bytes memory, const Segment& segment) {
  const std::uint32_t start = segment.start.offset;
  const std::uint32_t first_stale = segment.start.lap == segment.end.lap ? kSlot : segment.end.offset;
  for (std::uint32_t offset = first_stale; offset < start; offset += kSlot) {
    const Fragment stale = fragment_at(memory, offset, Header::sequenced);
    const std::uint32_t next = offset + padded_length(stale, Header::sequenced);
    if (stale.defect != nullptr || next > start) continue;
    if (next == start) {
      if (offset == kSlot) return stale.seq;
      continue;
    }
    const Fragment last = fragment_at(memory, next, Header::sequenced);
    if (last.defect == nullptr && last.seq == stale.seq + 1 &&
        next + padded_length(last, Header::sequenced) == start)
      return last.seq;
  }
  return std::nullopt;
}

}  // namespace

Result<Segment> read_segment(Bytes memory, std::optional<Header> header) {
  if (memory.size() < kSlot) {
    return failure("not a SCIF ring: it has {} bytes, and a ring has a multiple of {}", memory.size(), kPage);
  }
  Cursor in(Payload::whole(memory), ByteOrder::little);
  Segment segment;
  segment.size = static_cast<std::uint32_t>(memory.size());
  segment.start = read_position(in);
  segment.end = read_position(in);
  segment.header = header;
  const bool unused_is_zero = std::ranges::all_of(in.take(kSlot - in.offset()).captured, std::logical_not());
  const bool whole = segment.size % kPage == 0;

  if (unused_is_zero && segment.start == Position() && segment.end == Position()) {
    return failure(
        "not a SCIF ring: it begins with zeros, where a connected ring has two offsets of 64 or more");
  }
  // A damaged ring fails one of these three checks. A file that fails two is no ring.
  const bool slots = is_slot(segment.start) && is_slot(segment.end);
  if (std::ranges::count(std::array{unused_is_zero, whole, slots}, true) < 2) {
    return failure(
        "not a SCIF ring: {}, and {}",
        slots ? "bytes 8 to 63 are not zero" : "its first two words are not offsets that are multiples of 64",
        whole ? "bytes 8 to 63 are not zero"
              : fmt::format("its {} bytes are no multiple of {}", segment.size, kPage));
  }

  if (!whole) {
    segment.defect = fmt::format("the dump has {} bytes, which is no multiple of {}: it is cut short",
                                 segment.size, kPage);
    return segment;
  }
  segment.occupancy = occupancy_of(segment);
  if (!segment.occupancy) {
    segment.defect = fmt::format(
        "start {} (lap {:d}) and end {} (lap {:d}) describe no range in a ring of {} bytes",
        segment.start.offset, segment.start.lap, segment.end.offset, segment.end.lap, segment.size);
    return segment;
  }
  read_pending(memory, segment);
  if (segment.header == Header::sequenced) segment.last_read_seq = last_read_seq(memory, segment);
  if (!unused_is_zero && segment.defect.empty())
    segment.defect = "bytes 8 to 63, which nothing uses, are not zero";
  return segment;
}

}  // namespace fabscope::scif
