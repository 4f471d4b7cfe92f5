// Puts a direction's segments in order, and decides when a hole will stay one. Of overlapping bytes, those
// delivered first stand.
#include <fmt/core.h>

#include "dissectors/core/model/capture_protocol.h"
#include "dissectors/net/stream.h"

namespace fabscope::net {
namespace {

// A capture from several queues can hold an ACK ahead of its data, so an acknowledged hole gets a little
// time.
constexpr Duration kShortestGrace = 10ms;
constexpr int kGraceSegments = 6;
constexpr Duration kLongestGrace = 1s;
/// With no ACKs in view: three doublings of Linux's shortest retransmission timer.
constexpr Duration kOneWayTimeout = 3s;

}  // namespace

Stream::Backlog::Backlog(Stream& stream, Side side)
    : share(stream.state_.reordered),
      timer(stream.state_.out.timers(), [&stream, side](Time) { stream.review_hole(side, true); }) {}

Stream::Backlog& Stream::backlog(Side side) {
  std::unique_ptr<Backlog>& made = directions_[side].backlog;
  if (!made) made = std::make_unique<Backlog>(*this, side);
  return *made;
}

void Stream::place(Side side, const Piece& piece) {
  Direction& direction = directions_[side];
  if (direction.muted) direction.delivered = std::max(direction.delivered, piece.offset);
  if (piece.offset <= direction.delivered) {
    deliver(side, piece);
    if (connection_.ends[side].behind_hole) drain(side);
    return;
  }
  Backlog& waiting = backlog(side);
  const auto [slot, fresh] = waiting.early.try_emplace(piece.offset);
  Early& early = slot->second;
  if (!fresh && early.length + (early.fin ? 1 : 0) >= piece.data.length + (piece.fin ? 1 : 0)) return;
  const std::size_t replaced = fresh ? 0 : early.memory();
  early = {{}, piece.data.length, piece.packet, piece.fin};
  early.run.append({piece.data.captured, piece.extents, piece.packet});
  waiting.share.set(waiting.share.bytes() + early.memory() - replaced);
  watch_hole(side);

  const Limit& own = followed_ ? capture::limit.reordered_bytes : capture::limit.unrecognised_bytes;
  while (!waiting.early.empty() && (waiting.share.bytes() > own.cap || state_.reordered.exceeded())) {
    if (followed_ && !waiting.acknowledged_at) {
      state_.out.limit_reached(state_.reordered.exceeded() ? state_.reordered.limit : own);
    }
    skip_hole(side);
  }
}

void Stream::deliver(Side side, const Piece& piece) {
  Direction& direction = directions_[side];
  if (piece.end() <= direction.delivered || direction.finished) return;
  const auto known = static_cast<std::size_t>(direction.delivered - piece.offset);
  direction.delivered = piece.end();
  const PacketRef last = direction.last_delivery;
  if (std::tie(piece.packet.time, piece.packet.id) > std::tie(last.time, last.id)) {
    direction.last_delivery = piece.packet;
  }
  const PacketRef packet = direction.last_delivery;

  const Payload data = piece.data.from(known);
  if (!data.captured.empty()) {
    std::vector<Extent> trimmed;
    if (known > 0) append_extents(piece.extents, known, data.captured.size(), trimmed);
    pass(side, StreamBytes{data.captured, known > 0 ? trimmed : piece.extents, packet});
  }
  if (data.cut()) pass(side, {StreamGap::Cause::snap_length, data.length - data.captured.size(), packet});
  if (!piece.fin) return;
  direction.finished = connection_.ends[side].closed = true;
  over_ = over_ || directions_[other(side)].finished;
  tell(StreamEvent::Kind::fin, side, packet);
}

void Stream::drain(Side side) {
  Direction& direction = directions_[side];
  Backlog& waiting = *direction.backlog;
  while (!waiting.early.empty() && waiting.early.begin()->first <= direction.delivered) {
    const auto node = waiting.early.extract(waiting.early.begin());
    const Early& early = node.mapped();
    waiting.share.set(waiting.share.bytes() - early.memory());
    deliver(side,
            {node.key(), {early.run.bytes(), early.length}, early.run.extents(), early.packet, early.fin});
  }
  if (direction.acknowledged <= direction.delivered) waiting.acknowledged_at.reset();
  connection_.ends[side].behind_hole = !waiting.early.empty() || waiting.acknowledged_at;
}

void Stream::watch_hole(Side side) {
  const Direction& direction = directions_[side];
  if (direction.muted) return;
  Backlog& waiting = backlog(side);
  connection_.ends[side].behind_hole = true;
  if (direction.acknowledged > direction.delivered && !waiting.acknowledged_at) {
    waiting.acknowledged_at = state_.out.now();
    waiting.segments_since = 0;
  }
}

void Stream::review_hole(Side side, bool from_timer) {
  Backlog& waiting = *directions_[side].backlog;
  const Time now = state_.out.now();
  if (!from_timer && waiting.acknowledged_at) ++waiting.segments_since;
  while (connection_.ends[side].behind_hole) {
    Time due = Time::max();
    if (waiting.acknowledged_at) {
      due = *waiting.acknowledged_at +
            (waiting.segments_since > kGraceSegments ? kShortestGrace : kLongestGrace);
    } else if (!connection_.ends[other(side)].seen()) {
      due = waiting.early.begin()->second.packet.time + kOneWayTimeout;
    }
    if (due > now) return waiting.timer.arm(due);
    skip_hole(side);
  }
}

void Stream::skip_hole(Side side) {
  Direction& direction = directions_[side];
  const Backlog& waiting = *direction.backlog;
  const bool acknowledged = direction.acknowledged > direction.delivered;
  std::int64_t end = waiting.early.empty() ? direction.acknowledged : waiting.early.begin()->first;
  if (acknowledged) end = std::min(end, direction.acknowledged);
  const PacketRef packet = waiting.early.empty() ? connection_.ends[other(side)].last_segment
                                                 : waiting.early.begin()->second.packet;
  const auto length = static_cast<std::uint64_t>(end - std::exchange(direction.delivered, end));
  const bool missed = acknowledged || !connection_.ends[other(side)].seen();
  if (missed && connection_.reader != nullptr) {
    const Subject subject(Party::of(connection_.ends[side].endpoint),
                          Party::of(connection_.ends[other(side)].endpoint));
    state_.out.raise(capture::finding.gap, subject, packet, [&] {
      return fmt::format("{} of TCP from {} to {} before packet {} {}", counted(length, "byte"),
                         subject.src().name, subject.dst().name, packet.id.record(),
                         acknowledged ? "were acknowledged but not captured" : "never appeared");
    });
  }
  pass(side, {missed ? StreamGap::Cause::not_captured : StreamGap::Cause::lost, length, packet});
  drain(side);
}

void Stream::flush() {
  for (const Side side : {Side{0}, Side{1}}) {
    while (connection_.ends[side].behind_hole) skip_hole(side);
  }
}

}  // namespace fabscope::net
