#include "dissectors/mesh/framing.h"

#include "dissectors/core/base/byte_runs.h"
#include "dissectors/core/model/cursor.h"
#include "dissectors/mesh/decode.h"

namespace fabscope::mesh {
namespace {

using Measure = net::Framer::Measure;

/// A fixed part that ends in `lengths` u32 values, whose sum of bytes follows.
struct Shape {
  std::uint8_t fixed = 0;
  std::uint8_t lengths = 0;
  std::uint32_t limit = 0;
};

constexpr Shape shape_of(Type type) {
  if (is_job(type)) return {5, 1, 8 << 20};
  if (is_blob(type)) return {5, 1, kLongestBlob + 64};
  switch (type) {
    case Type::hello: return {53};
    case Type::round: return {81};
    case Type::beat: return {77, 1, kLongestReason};
    case Type::vote_req:
    case Type::view_req: return {29};
    case Type::vote: return {17};
    case Type::state: return {13, 1, 1 << 20};
    case Type::state_ack:
    case Type::commit: return {25};
    case Type::place: return {73, 1, 65536};
    case Type::frame: return {37, 2, 65536};
    case Type::input: return {21, 1, 256};
    case Type::join: return {kJoinPrefix};
    case Type::loadrep: return {57};
    case Type::ctl: return {9, 1, 4096};
    case Type::ctl_reply: return {13, 1, 65536};
    case Type::image_req: return {33, 1, 64};
    case Type::image: return {29, 3, 4 << 20};
    case Type::perf: return {5, 1, kLongestPerf};
    case Type::view: return {25, 1, 1 << 20};
    default: return {};
  }
}

constexpr Type last_type(std::uint32_t version) {
  if (version >= kFirstWithBlobs) return Type::blob;
  return version > kFirstWithFleet ? Type::result : Type::image;
}

constexpr bool believable(DocumentId id, std::uint64_t term) {
  return id.term <= term && id.version <= UINT32_MAX && (id.term == 0) == (id.version == 0);
}

/// `bytes` must hold the whole frame.
bool believable_beat(Bytes bytes, std::uint32_t version) {
  const Decoded frame = decode(Payload::whole(bytes), {version});
  const Beat& beat = std::get<Beat>(frame.body);
  const bool leader_fits = beat.leader == kNone ? !beat.leads : beat.leader < kMostSystems && beat.term > 0;
  return frame.defect == nullptr && leader_fits && beat.status <= Status::failed &&
         beat.group_state <= GroupState::running && beat.up >= 1 && beat.up < bit(kMostSystems) &&
         beat.applied <= UINT32_MAX && believable(beat.committed, beat.term) &&
         believable(beat.accepted, beat.term);
}

/// A cheap test that rules out most bytes which only look like BEAT's type: the term is below 2^32, and the
/// flags are 0 or 1.
bool begins_like_beat(Bytes head) {
  Cursor in(Payload::whole(head), ByteOrder::little);
  in.skip(5);
  return in.u32() == 0 && in.u32() <= 1;
}

Recognition recognise_join(Bytes bytes) {
  if (Type{bytes[0]} != Type::join) return Recognition::no;
  if (bytes.size() < kJoinPrefix) return Recognition::maybe;
  return believable_join(bytes) ? Recognition::yes : Recognition::no;
}

/// Whether `count` sound frames begin `bytes`.
bool frames_follow(Bytes bytes, int count) {
  for (; count > 0 && !bytes.empty(); --count) {
    const Measure size = measure_frame(bytes);
    if (size.result != Measure::Result::known || size.length > bytes.size()) return false;
    if (decode(Payload::whole(bytes.first(size.length))).defect != nullptr) return false;
    bytes = bytes.subspan(size.length);
  }
  return count == 0;
}

}  // namespace

Measure measure_frame(Bytes head, std::uint32_t version) {
  const Type type{head[0]};
  const Shape shape = shape_of(type);
  if (shape.fixed == 0 || type > last_type(version)) return Measure::invalid();
  if (shape.lengths == 0 && type != Type::join) return Measure::known(shape.fixed);
  if (head.size() < shape.fixed) return Measure::more(shape.fixed);

  Cursor in(Payload::whole(head), ByteOrder::little);
  if (type == Type::join) {
    in.seek(5);
    return Measure::known(in.u32() >= kFirstWithGpuLimits ? kJoinLength : kJoinLength - 8);
  }
  in.seek(shape.fixed - 4U * shape.lengths);
  std::uint64_t payload = 0;
  for (int index = 0; index < shape.lengths; ++index) payload += in.u32();
  if (payload > shape.limit) return Measure::invalid();
  if (type != Type::beat || version < kFirstWithOutcomes) return Measure::known(shape.fixed + payload);

  in.skip(payload);
  const std::uint32_t outcomes = in.u32();
  if (!in.ok()) return Measure::more(shape.fixed + payload + 4);
  return outcomes > kMostOutcomes ? Measure::invalid()
                                  : Measure::known(in.offset() + outcomes * kOutcomeLength);
}

net::Framer::Search find_beat(Bytes bytes, std::uint32_t version) {
  constexpr char kBeat = static_cast<char>(Type::beat);
  const std::string_view text = as_text(bytes);
  for (std::size_t at = text.find(kBeat); at != std::string_view::npos; at = text.find(kBeat, at + 1)) {
    const Bytes head = bytes.subspan(at);
    if (!begins_like_beat(head)) continue;
    const Measure size = measure_frame(head, version);
    if (size.result == Measure::Result::invalid) continue;
    if (size.length > head.size()) return {false, at};
    if (believable_beat(head.first(size.length), version)) return {true, at};
  }
  return {false, bytes.size()};
}

std::optional<Join> believable_join(Bytes head) {
  Cursor in(Payload::whole(head), ByteOrder::little);
  if (Type{in.u8()} != Type::join) return std::nullopt;
  const Join join{.system = in.u32(), .version = in.u32(), .systems = in.u32()};
  const bool fits = join.version >= 4 && join.version <= 255 && join.systems >= 2 &&
                    join.systems <= kMostSystems && join.system < join.systems;
  return in.ok() && fits ? std::optional(join) : std::nullopt;
}

Recognition recognise_link(const Opening& opening) {
  if (opening.from_start) return recognise_join(opening.bytes);

  // The new bytes can change the answer only if they hold a BEAT or closely follow one.
  constexpr std::size_t kLookBack = 2048;
  const Bytes recent = opening.bytes.subspan(opening.fresh - std::min(opening.fresh, kLookBack));
  if (!may_have_run(recent, 0) || !find_beat(recent).found) return Recognition::maybe;
  const auto& ends = opening.connection.ends;
  if (ends[0].endpoint.port == kDefaultPort || ends[1].endpoint.port == kDefaultPort) return Recognition::yes;
  const Bytes from_beat = opening.bytes.subspan(find_beat(opening.bytes).offset);
  return find_beat(from_beat.subspan(1)).found || frames_follow(from_beat, 4) ? Recognition::yes
                                                                              : Recognition::maybe;
}

}  // namespace fabscope::mesh
