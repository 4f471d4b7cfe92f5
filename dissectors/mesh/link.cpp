#include "dissectors/mesh/link.h"

#include <fmt/core.h>

#include "dissectors/mesh/fields.h"
#include "dissectors/mesh/framing.h"
#include "dissectors/mesh/protocol.h"

namespace fabscope::mesh {
namespace {

/// Of a frame that is mostly opaque: enough for its fields and a refusal's reason.
constexpr std::size_t kKeptOfBulk = 4096;
/// A member reads nothing behind a frame that makes it close. If the link outlives this, decoding goes on.
constexpr Duration kTimeToClose = 250ms;

constexpr bool is_bulk(Type type) { return type == Type::view || type == Type::image || is_blob(type); }

constexpr bool is_control(Type type) {
  return type == Type::beat || type == Type::join || type == Type::hello || type == Type::loadrep ||
         type == Type::perf || type == Type::state_ack || type == Type::job_ack || type == Type::job_avail ||
         type == Type::blob_ack;
}

struct IsRefusal {
  template <typename Reply>
  bool operator()(const Reply& reply) const {
    if constexpr (requires { reply.ok; }) return !reply.ok;
    if constexpr (requires { reply.granted; }) return !reply.granted;
    if constexpr (requires { reply.mode; }) return reply.op == PlaceOp::fail;
    return false;
  }
};

}  // namespace

Link::Frames::Frames(Link& link, Side side)
    : Framer(link.out_, link.commons_.frames, link.connection().ends[side].from_start),
      link_(link),
      side_(side) {}

Link::Frames::Measure Link::Frames::measure(Bytes head) const {
  const Direction& direction = link_.directions_[side_];
  const Type type{head[0]};
  if ((type == Type::join) != direction.awaits_join) return Measure::invalid();
  Measure size = measure_frame(head, direction.version);
  if (is_bulk(type) && !link_.out_.needs().payloads) size.keep = kKeptOfBulk;
  return size;
}

Link::Frames::Search Link::Frames::search(Bytes bytes) const {
  return find_beat(bytes, link_.directions_[side_].version);
}

Link::Direction::Direction(Link& link, Side side, Flow& own_flow)
    : flow(own_flow),
      frames(link, side),
      awaits_join(link.connection().ends[side].from_start),
      requests(link.out_, limit.requests) {}

Link::Link(LinkCommons& commons, Connection& connection)
    : Link(commons, connection,
           commons.out.open_conversation(protocol(), Party::of(connection.ends[0].endpoint),
                                         Party::of(connection.ends[1].endpoint))) {}

Link::Link(LinkCommons& commons, Connection& connection, Publisher::Conversation flows)
    : StreamReader(connection),
      commons_(commons),
      out_(commons.out),
      patience_(commons.patience),
      directions_{Direction(*this, 0, flows.forward), Direction(*this, 1, flows.backward)},
      timer_(commons.out.timers(), [this](Time) { review(); }) {
  for (Side side = 0; side < 2; ++side) directions_[side].foreign = connection.ends[side].foreign;
}

Party Link::party(Side side) const {
  const bool enrolled = fleet() != nullptr && system(side) != kNone;
  return enrolled ? fleet()->members().party(system(side)) : directions_[side].flow.src;
}

Hop* Link::hop(Side side) const {
  if (!holds_hops_ || fleet() == nullptr || system(0) == kNone || system(1) == kNone) return nullptr;
  Hop& latest = fleet()->members().hops[system(side)][system(other(side))];
  return latest.link == connection().id ? &latest : nullptr;
}

void Link::on_bytes(Side side, const StreamBytes& bytes) {
  Direction& direction = directions_[side];
  if (direction.silence != 0 && !lossy_) out_.end_wait(direction.silence);
  direction.given_up = false;
  direction.frames.add(bytes);
  if (!ended_) timer_.arm(bytes.packet.time + patience_.suspect);
}

void Link::on_gap(Side side, const StreamGap& gap) {
  Direction& direction = directions_[side];
  direction.frames.skip(gap);
  if (!direction.frames.searching()) return;
  direction.awaits_join = false;
  direction.in_doubt = true;
  directions_[other(side)].requests.clear();
  if (Hop* own = hop(side)) own->doubt = out_.now();
}

void Link::on_frame(Side side, const net::Framed& framed, bool refused) {
  Direction& direction = directions_[side];
  const PacketRef packet = framed.packet;
  const bool opening = std::exchange(direction.awaits_join, false);
  if (refused && opening) return on_foreign(side, packet);
  if (direction.fatal_frame.id && (ended_ || packet.time - direction.fatal_frame.time < kTimeToClose)) {
    direction.in_doubt = true;
    return;
  }

  const Layout layout{direction.version, refused};
  Decoded frame = decode(framed.data, layout);
  check_sender(side, frame);
  // Other versions' layouts are inferred, so the fault is as likely ours.
  if (frame.defect != nullptr && (framed.guessed || direction.version != kVersion)) {
    direction.in_doubt = true;
    return;
  }
  if (framed.whole)
    direction.flow.count(static_cast<std::uint8_t>(frame.type), framed.data.length, packet.time);
  readings_.clear();
  if (frame.defect != nullptr) {
    on_defect(side, frame, packet);
  } else if (!frame.headers_cut) {
    track(side, frame, framed);
  }
  if (out_.needs().messages) publish(side, frame, framed, layout);
}

void Link::check_sender(Side side, Decoded& frame) const {
  if (frame.defect != nullptr || frame.headers_cut || !directions_[side].join.id) return;
  if (const auto* hello = std::get_if<Hello>(&frame.body)) {
    if (hello->system == system(side) && hello->version == directions_[side].version) return;
    frame.defect = "its system or version is not that of the link's JOIN";
    frame.closes_link = true;
  } else if (const auto* rendering = std::get_if<Rendering>(&frame.body)) {
    if (rendering->system != system(side)) frame.defect = "it names another system than its sender";
  }
}

void Link::on_defect(Side side, const Decoded& frame, PacketRef packet) {
  Direction& direction = directions_[side];
  if (frame.closes_link) direction.fatal_frame = packet;
  const auto evidence = [&] {
    const std::string_view name = name_of(kTypeNames, static_cast<std::uint8_t>(frame.type));
    return fmt::format(
        "{} sent {} a bad {} (packet {}): {}", party(side).name, party(other(side)).name,
        name.empty() ? fmt::format("frame of type {}", static_cast<int>(frame.type)) : std::string(name),
        packet.id.record(), frame.defect);
  };
  out_.raise(finding.malformed_frame, direction.flow, packet, evidence,
             frame.closes_link ? Severity::error : Severity::warning);
}

void Link::track(Side side, const Decoded& frame, const net::Framed& framed) {
  const PacketRef packet = framed.packet;
  if (const auto* join = std::get_if<Join>(&frame.body)) return on_join(side, *join, packet);
  if (rejected_) return;
  if (!holds_hops_) identify(side, frame, packet);
  note_frame(side, frame, framed);
  if (frame.type != Type::round && frame.type != Type::beat) pair(side, frame, packet);
  if (Fleet* own = fleet()) {
    const auto opened = connection().dialer ? std::optional(connection().first.time) : std::nullopt;
    own->on_frame(frame, !framed.data.cut(), {system(side), system(other(side)), packet, opened, ended_},
                  readings_);
  }
}

void Link::publish(Side side, const Decoded& frame, const net::Framed& framed, Layout layout) {
  if (system(side) != kNone) readings_.add(field.sender, system(side));
  if (system(other(side)) != kNone) readings_.add(field.receiver, system(other(side)));
  Marks marks;
  marks.control = is_control(frame.type);
  marks.handshake = frame.type == Type::join;
  marks.malformed = frame.defect != nullptr;
  marks.refusal = !frame.headers_cut && std::visit(IsRefusal(), frame.body);
  out_.publish(directions_[side].flow,
               {&protocol(), static_cast<std::uint8_t>(frame.type), marks, framed.packet, framed.data,
                framed.extents, Context::of(layout), readings_.view()});
}

void Link::finish() {
  if (unjudged_close_) judge_close();
}

void Link::retire() {
  finish();
  end();
  for (Direction& direction : directions_) out_.retire(direction.flow);
}

EvictionRank Link::eviction_rank() const {
  const Time last = std::max(connection().ends[0].last_segment.time, connection().ends[1].last_segment.time);
  if (ended_) return {EvictionRank::Tier::closed, last};
  WaitId waits = join_wait_;
  for (const Direction& direction : directions_) waits |= direction.silence | direction.no_beats;
  return {waits != 0 ? EvictionRank::Tier::waiting : EvictionRank::Tier::live, last};
}

void Link::report(Report& report) const {
  const auto id = [this](Side side) { return system(side) != kNone ? Value(system(side)) : Value(); };
  for (Side side = 0; side < 2; ++side) {
    const Direction& direction = directions_[side];
    report.figures(
        direction.flow,
        {{"src_system", id(side), "Sender"},
         {"dst_system", id(other(side)), "Receiver"},
         {"state", state_, "Link"},
         {"beat_interval", direction.cadence.interval(), "Beat"},
         {"longest_silence", direction.last_frame.id ? Value(direction.longest_silence) : Value(),
          "Longest gap"},
         {"tcp_resends", direction.resends, direction.resends > 0 ? "Resent" : "", Role::resends}});
    for (const Requests::Request* request : direction.requests.in_order()) {
      if (request->details.deadline) report.open_operation(operation_of(side, *request));
    }
  }
}

}  // namespace fabscope::mesh
