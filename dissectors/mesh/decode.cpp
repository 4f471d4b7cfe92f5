#include "dissectors/mesh/decode.h"

#include <algorithm>

#include "dissectors/mesh/fields.h"
#include "dissectors/mesh/parser.h"
#include "dissectors/mesh/texts.h"

namespace fabscope::mesh {
namespace {

using enum Parser::Effect;

/// The u32 length that ends most headers.
std::uint32_t last_length(Parser& in) {
  const std::uint32_t length = in.u32(field.length);
  in.end_of_headers();
  return length;
}

/// One byte a system, up to the first unused one.
Bytes system_list(Parser& in, std::size_t slot, const Field& which) {
  const std::size_t start = in.offset();
  const Bytes bytes = in.take(slot).captured;
  if (in.tree() != nullptr) in.derived_text(which, start, systems_text(bytes));
  return bytes;
}

Join parse_join(Parser& in) {
  Join join{
      .system = in.u32(field.system), .version = in.u32(field.version), .systems = in.u32(field.systems)};
  in.end_of_headers();
  join.compute_capability = in.u32(field.cc);
  join.sms = in.u32(field.sms);
  join.sms_total = in.u32(field.sms_total);
  join.blocks_per_sm = in.u32(field.blocks_per_sm);
  join.backend = in.u8(field.backend);
  join.backend |= std::uint32_t{in.u8(field.metal_family)} << 8;
  in.skip(2);
  join.gpu = in.padded_text(32, field.gpu);
  join.arch = in.padded_text(16, field.arch);
  join.host = in.padded_text(32, field.host);
  if (join.version >= kFirstWithGpuLimits) {
    join.max_threads = in.u32(field.max_threads);
    join.max_shared = in.u32(field.max_shared);
  }
  return join;
}

Outcome parse_outcome(Parser& in) {
  in.open(field.outcome);
  const Outcome outcome{in.name(field.program, closes_link), in.u64(field.doc_version), in.boolean(field.ok),
                        in.u32(field.gap_us)};
  in.close(outcome.program);
  return outcome;
}

Beat parse_beat(Parser& in) {
  Beat beat{.term = in.u64(field.term),
            .leads = (in.u32(field.beat_flags) & 1) != 0,
            .leader = in.u32(field.leader),
            .committed = in.document(field.commit_term, field.commit_version),
            .accepted = in.document(field.accepted_term, field.accepted_version),
            .applied = in.u64(field.applied),
            .status = Status{in.u32(field.status)},
            .up = in.u32(field.up),
            .group_epoch = in.u32(field.group_epoch),
            .group_state = GroupState{in.u32(field.group_state)},
            .reason = in.text(last_length(in), field.reason)};
  if (in.version() < kFirstWithOutcomes) return beat;
  const std::size_t count = std::min<std::size_t>(in.u32(field.moves), kMostOutcomes);
  beat.outcomes = in.rest().first(count * kOutcomeLength).captured;
  for (std::size_t index = 0; index < beat.outcomes.size() / kOutcomeLength; ++index) parse_outcome(in);
  return beat;
}

State parse_state(Parser& in) {
  State state{.term = in.u64(field.term)};
  const TextRun text = read_text(in, last_length(in));
  state.text = text.text;
  in.require(text.text.find('\0') == std::string_view::npos, "its document holds a NUL", closes_link);
  if (!parse_document(text, state.document)) in.reject("its text is not a state document", closes_link);
  return state;
}

Hello parse_hello(Parser& in) {
  Hello hello{.system = in.u32(field.system),
              .version = in.u32(field.version),
              .group = in.name(field.group_name, closes_link),
              .epoch = in.u32(field.epoch),
              .cycle = in.u32(field.cycle),
              .members = in.u32(field.members)};
  hello.order = Cursor(Payload::whole(system_list(in, 8, field.order)), ByteOrder::little).u64();
  hello.hash = in.u64(field.hash);
  return hello;
}

[[gnu::noinline]] void describe_slots(Parser& in, std::uint64_t counter) {
  for (std::uint64_t slot = 0; slot < 2 && in.has(32); ++slot) {
    in.open(field.slot);
    in.f32(field.loss_sum);
    for (int index = 0; index < 4; ++index) in.f32(field.gradient);
    in.take(12, field.data);
    in.close(counter % 2 == slot ? "this round" : "the round before");
  }
}

[[gnu::flatten]] Round parse_round(Parser& in) {
  Round round{in.u32(field.epoch), in.u32(field.cycle), in.u64(field.counter)};
  in.end_of_headers();
  round.slots = in.rest().first(64).captured;
  if (in.tree() != nullptr) describe_slots(in, round.counter);
  return round;
}

Placement parse_place(Parser& in) {
  Placement place{.op = PlaceOp{in.u32(field.place_op)},
                  .id = in.u32(field.id),
                  .program = in.name(field.program, drops_frame),
                  .mode = PlaceMode{in.u32(field.place_mode)},
                  .system = in.u32(field.system)};
  const Bytes assigned = system_list(in, 32, field.assign);
  place.parts = {assigned.begin(), std::ranges::find(assigned, kUnused)};
  in.require(place.op <= PlaceOp::fail, "its op is unknown");
  in.require(place.mode <= PlaceMode::split, "its mode is unknown");
  const auto known = [](std::uint32_t system) { return system < kMostSystems; };
  const auto unused = [](std::uint8_t system) { return system == kUnused; };
  in.require(place.mode != PlaceMode::pin || known(place.system), "it pins to no system");
  in.require(
      place.mode != PlaceMode::split || (!place.parts.empty() && std::ranges::all_of(place.parts, known) &&
                                         std::ranges::all_of(assigned.subspan(place.parts.size()), unused)),
      "its assignment of parts is invalid");

  const std::size_t aux = in.offset();
  place.aux = in.u32(field.aux);
  if (place.op == PlaceOp::set) {
    in.derived(field.members, aux, place.aux & 0xff);
    in.derived(field.keeper, aux, place.aux >> 8 & 0xff);
  }
  const std::uint32_t length = last_length(in);
  place.data = in.rest().first(length);
  if (place.op == PlaceOp::fail) in.text(length, field.reason);
  if (place.op != PlaceOp::fail) in.take(length, field.state);
  return place;
}

Rendering parse_rendering(Parser& in) {
  Rendering frame{in.name(field.program, drops_frame), in.u32(field.frame_number), in.u32(field.parts),
                  in.u32(field.system)};
  const std::uint32_t state = in.u32(field.state_length);
  const std::uint32_t data = last_length(in);
  frame.state = in.take(state, field.state);
  frame.data = in.take(data, field.data);
  return frame;
}

LoadReport parse_load(Parser& in) {
  return {in.f32(field.share),        in.f32(field.share10),      in.f32(field.max_gap_us),
          in.f32(field.cpu),          in.f32(field.cpu_big),      in.f32(field.cpu_little),
          in.f32(field.psi_cpu),      in.f32(field.psi_mem),      in.f32(field.meshd_cpu),
          in.u32(field.mem_avail_mb), in.u32(field.mem_total_mb), in.u32(field.disk_free_mb),
          in.u16(field.cpus_big),     in.u16(field.cpus_little),  in.u32(field.load_flags)};
}

Image parse_image(Parser& in) {
  Image image{in.u32(field.id), in.u64(field.hash), in.boolean(field.ok)};
  const std::uint32_t dir = in.u32(field.dir_length);
  const std::uint32_t manifest = in.u32(field.manifest_length);
  const std::uint32_t code = last_length(in);
  image.dir = in.text(dir, field.dir);
  image.manifest = in.text(manifest, image.ok ? field.manifest : field.reason);
  image.code = in.take(code, field.code);
  return image;
}

Perf parse_perf_frame(Parser& in) {
  TextRun text = read_text(in, last_length(in));
  text.whole = text.whole && text.text.size() < kLongestPerf;  // the sender cuts it there
  Perf perf{text.text};
  if (!parse_perf(text, perf.echoed)) in.reject("its text is not a performance report");
  return perf;
}

View parse_view(Parser& in) {
  View view{in.u32(field.id), in.boolean(field.ok), in.u32(field.view_abi), in.u32(field.total),
            in.u32(field.offset)};
  const std::uint32_t length = last_length(in);
  view.data = in.rest().first(length);
  if (view.ok) in.take(length, field.data);
  if (!view.ok) in.text(length, field.reason);
  return view;
}

/// Out of line, so that decode() stays small for ROUND.
[[gnu::noinline]] Body parse_body(Parser& in, Type type) {
  if (is_job(type)) return parse_job(in, type);
  if (is_blob(type)) return parse_blob(in, type);
  switch (type) {
    case Type::join: return parse_join(in);
    case Type::beat: return parse_beat(in);
    case Type::vote_req:
      return VoteRequest{in.boolean(field.pre), in.u64(field.term),
                         in.document(field.accepted_term, field.accepted_version)};
    case Type::vote: return Vote{in.boolean(field.pre), in.u64(field.term), in.boolean(field.granted)};
    case Type::state: return parse_state(in);
    case Type::state_ack: return StateAck{in.u64(field.term), in.document(field.doc_term, field.doc_version)};
    case Type::commit: return Commit{in.u64(field.term), in.document(field.doc_term, field.doc_version)};
    case Type::hello: return parse_hello(in);

    case Type::place: return parse_place(in);
    case Type::frame: return parse_rendering(in);
    case Type::input: return Input{in.name(field.program, drops_frame), in.take(last_length(in), field.data)};
    case Type::loadrep: return parse_load(in);
    case Type::ctl: return Ctl{in.u32(field.id), in.text(last_length(in), field.command)};
    case Type::ctl_reply:
      return CtlReply{in.u32(field.id), in.boolean(field.ok), in.text(last_length(in), field.reply)};
    case Type::image_req:
      return ImageRequest{in.u32(field.id), in.name(field.program, closes_link), in.u64(field.hash),
                          in.text(last_length(in), field.dir)};
    case Type::image: return parse_image(in);
    case Type::perf: return parse_perf_frame(in);
    case Type::view_req:
      return ViewRequest{in.u32(field.id), in.name(field.program, closes_link), in.u64(field.hash)};
    case Type::view: return parse_view(in);
    default: return {};
  }
}

}  // namespace

bool is_name(std::string_view text) {
  return !text.empty() && text.size() < kNameLength && std::ranges::all_of(text, [](char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9') || letter == '-';
  });
}

Decoded decode(Payload frame, Layout layout, FieldTree* tree) {
  Decoded result;
  Parser in(frame, layout, tree, result);
  result.type = Type{in.u8(field.type)};
  if (result.type < Type::hello || result.type > Type::blob) {
    in.reject("its type is unknown", closes_link);
  } else if (layout.refused) {
    in.reject(result.type == Type::join ? "it is not the first frame" : "a length in it is over the limit",
              closes_link);
  }
  if (in.rejected()) {
    in.take(in.remaining(), field.data);
    return result;
  }
  // ROUND is the one frame that comes at packet rate, so it is built in place.
  if (result.type == Type::round) {
    result.body.emplace<Round>(parse_round(in));
  } else {
    result.body = parse_body(in, result.type);
  }
  in.end_of_headers();
  if (in.overran()) in.reject("it is shorter than its fields");
  return result;
}

Outcome decode_outcome(Bytes outcomes, std::size_t index) {
  Decoded verdict;
  Parser in(Payload::whole(outcomes).from(index * kOutcomeLength), {}, nullptr, verdict);
  return parse_outcome(in);
}

}  // namespace fabscope::mesh
