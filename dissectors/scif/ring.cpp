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

std::uint32_t footprint(const Fragment& fragment, Header header) {
  return (static_cast<std::uint32_t>(header) + fragment.size + kSlot - 1) / kSlot * kSlot;
}

/// Other layers' fragments are opaque, so any bytes may pass for one.
bool proves_itself(const Fragment& fragment) {
  return fragment.defect == nullptr && (fragment.skip() || fragment.type != Type::other);
}

std::optional<Room> room_of(const Segment& segment) {
  const auto inside = [&](Position position) { return is_slot(position) && position.offset < segment.size; };
  if (!inside(segment.start) || !inside(segment.end)) return std::nullopt;
  const std::uint32_t start = segment.start.offset;
  const std::uint32_t end = segment.end.offset;
  if (segment.start.lap == segment.end.lap) {
    if (start > end) return std::nullopt;
    return Room{end - start, segment.size - end, start - kSlot};
  }
  if (start < end) return std::nullopt;
  return Room{(segment.size - start) + (end - kSlot), start - end, 0};
}

/// The pending range, read with one of the two headers.
struct Walk {
  Header header;
  std::vector<Placed> fragments = {};
  std::string defect = {};
  std::size_t proofs = 0;
  std::size_t with_payload = 0;

  auto merit() const { return std::tuple(proofs, defect.empty(), with_payload); }
};

Walk walk(Bytes memory, const Segment& segment, Header header) {
  Walk result{header};
  std::uint32_t offset = segment.start.offset;
  for (std::uint32_t left = segment.room->in_use; left > 0;) {
    Fragment fragment = fragment_at(memory, offset, header);
    const std::uint32_t length = footprint(fragment, header);
    if (fragment.defect == nullptr && length > left) fragment.defect = "it passes the producer's end";
    if (fragment.defect != nullptr) {
      result.defect = fmt::format("the pending fragment at offset {} (tag {:#04x}, size {}) is unsound: {}",
                                  offset, fragment.tag, fragment.size, fragment.defect);
      break;
    }
    const bool follows = header == Header::sequenced && !result.fragments.empty() &&
                         result.fragments.back().fragment.seq + 1 == fragment.seq;
    if (follows || proves_itself(fragment)) ++result.proofs;
    if (fragment.size > 0) ++result.with_payload;
    result.fragments.push_back({offset, fragment});
    left -= length;
    offset = offset + length >= segment.size ? kSlot : offset + length;
  }
  return result;
}

/// Every lap begins with a fragment in the first slot, pending or not.
std::optional<Header> header_of_first_slot(Bytes memory) {
  const bool plain = proves_itself(fragment_at(memory, kSlot, Header::plain));
  if (plain == proves_itself(fragment_at(memory, kSlot, Header::sequenced))) return std::nullopt;
  return plain ? Header::plain : Header::sequenced;
}

void read_pending(Bytes memory, Segment& segment) {
  Walk best = walk(memory, segment, segment.header.value_or(Header::plain));
  if (!segment.header) {
    Walk other = walk(memory, segment, Header::sequenced);
    if (best.proofs == other.proofs) segment.header = header_of_first_slot(memory);
    if (!segment.header && best.merit() != other.merit()) {
      segment.header = best.merit() > other.merit() ? best.header : other.header;
    }
    if (segment.header == Header::sequenced) best = std::move(other);
  }
  segment.pending = std::move(best.fragments);
  segment.defect = std::move(best.defect);
}

/// A payload may overwrite just the number of an older lap's header. So a stale fragment is believed only in
/// the first slot, or when it follows another in number.
std::optional<std::uint32_t> last_read_seq(Bytes memory, const Segment& segment) {
  const std::uint32_t start = segment.start.offset;
  const std::uint32_t first_stale = segment.start.lap == segment.end.lap ? kSlot : segment.end.offset;
  for (std::uint32_t offset = first_stale; offset < start; offset += kSlot) {
    const Fragment stale = fragment_at(memory, offset, Header::sequenced);
    const std::uint32_t next = offset + footprint(stale, Header::sequenced);
    if (stale.defect != nullptr || next > start) continue;
    if (next == start) {
      if (offset == kSlot) return stale.seq;
      continue;
    }
    const Fragment last = fragment_at(memory, next, Header::sequenced);
    if (last.defect == nullptr && last.seq == stale.seq + 1 &&
        next + footprint(last, Header::sequenced) == start)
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
  const bool blank = std::ranges::all_of(in.take(kSlot - in.offset()).captured, std::logical_not());
  const bool whole = segment.size % kPage == 0;

  if (blank && segment.start == Position() && segment.end == Position()) {
    return failure(
        "not a SCIF ring: it begins with zeros, where a connected ring has two offsets of 64 or more");
  }
  // Damage spoils one of the three marks of a ring. Another kind of file lacks more.
  const bool slots = is_slot(segment.start) && is_slot(segment.end);
  if (std::ranges::count(std::array{blank, whole, slots}, true) < 2) {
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
  segment.room = room_of(segment);
  if (!segment.room) {
    segment.defect = fmt::format(
        "start {} (lap {:d}) and end {} (lap {:d}) describe no range in a ring of {} bytes",
        segment.start.offset, segment.start.lap, segment.end.offset, segment.end.lap, segment.size);
    return segment;
  }
  read_pending(memory, segment);
  if (segment.header == Header::sequenced) segment.last_read_seq = last_read_seq(memory, segment);
  if (!blank && segment.defect.empty()) segment.defect = "bytes 8 to 63, which nothing uses, are not zero";
  return segment;
}

}  // namespace fabscope::scif
