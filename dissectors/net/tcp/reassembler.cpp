#include "dissectors/net/tcp/reassembler.h"

#include <fmt/format.h>

#include "dissectors/core/model/capture_protocol.h"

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

Reassembler::Backlog::Backlog(Reassembler& owner)
    : share(owner.state_.reordered),
      timer(owner.state_.out.timers(), [&owner](Time) { owner.review_hole(); }) {}

Reassembler::Backlog& Reassembler::backlog() {
  if (!backlog_) backlog_ = std::make_unique<Backlog>(*this);
  return *backlog_;
}

void Reassembler::add(const Piece& piece) {
  if (muted_) delivered_ = std::max(delivered_, piece.offset);
  if (piece.offset > delivered_) return hold(piece);
  deliver(piece);
  if (behind_hole()) drain();
}

void Reassembler::hold(const Piece& piece) {
  Backlog& waiting = backlog();
  const auto [slot, fresh] = waiting.early.try_emplace(piece.offset);
  Early& early = slot->second;
  if (!fresh && early.length + (early.fin ? 1 : 0) >= piece.data.length + (piece.fin ? 1 : 0)) return;
  const std::size_t replaced = fresh ? 0 : early.memory();
  early = {{}, piece.data.length, piece.packet, piece.fin};
  early.run.append({piece.data.captured, piece.extents, piece.packet});
  waiting.share.set(waiting.share.bytes() + early.memory() - replaced);
  watch_hole();

  const bool read = tcp_.reader != nullptr;
  const Limit& own = read ? capture::limit.reordered_bytes : capture::limit.unrecognised_bytes;
  while (!waiting.early.empty() && (waiting.share.bytes() > own.cap || state_.reordered.exceeded())) {
    if (read && !waiting.acknowledged_at) {
      state_.out.limit_reached(state_.reordered.exceeded() ? state_.reordered.limit : own);
    }
    skip_hole();
  }
}

void Reassembler::deliver(const Piece& piece) {
  if (piece.end() <= delivered_ || finished_) return;
  const auto known = static_cast<std::size_t>(delivered_ - piece.offset);
  delivered_ = piece.end();
  if (std::tie(piece.packet.time, piece.packet.id) > std::tie(last_delivery_.time, last_delivery_.id)) {
    last_delivery_ = piece.packet;
  }

  const Payload data = piece.data.from(known);
  if (known == 0 && !data.captured.empty()) {
    receiver_.on_bytes(side_, {piece.data.captured, piece.extents, last_delivery_});
  } else if (!data.captured.empty()) {
    std::vector<Extent> trimmed;
    append_extents(piece.extents, known, data.captured.size(), trimmed);
    receiver_.on_bytes(side_, {data.captured, trimmed, last_delivery_});
  }
  if (data.cut()) {
    receiver_.on_gap(side_,
                     {StreamGap::Cause::snap_length, data.length - data.captured.size(), last_delivery_});
  }
  if (!piece.fin) return;
  finished_ = true;
  receiver_.on_fin(side_, last_delivery_);
}

void Reassembler::drain() {
  Backlog& waiting = *backlog_;
  while (!waiting.early.empty() && waiting.early.begin()->first <= delivered_) {
    const auto node = waiting.early.extract(waiting.early.begin());
    const Early& early = node.mapped();
    waiting.share.set(waiting.share.bytes() - early.memory());
    deliver({node.key(), {early.run.bytes(), early.length}, early.run.extents(), early.packet, early.fin});
  }
  if (acknowledged() <= delivered_) waiting.acknowledged_at.reset();
  behind_hole() = !waiting.early.empty() || waiting.acknowledged_at;
}

void Reassembler::watch_hole() {
  if (muted_) return;
  Backlog& waiting = backlog();
  behind_hole() = true;
  if (acknowledged() > delivered_ && !waiting.acknowledged_at) {
    waiting.acknowledged_at = state_.out.now();
    waiting.segments_since = 0;
  }
}

void Reassembler::on_traffic() {
  if (backlog_->acknowledged_at) ++backlog_->segments_since;
  review_hole();
}

void Reassembler::review_hole() {
  Backlog& waiting = *backlog_;
  while (behind_hole()) {
    Time due = Time::max();
    if (waiting.acknowledged_at) {
      due = *waiting.acknowledged_at +
            (waiting.segments_since > kGraceSegments ? kShortestGrace : kLongestGrace);
    } else if (!tcp_.ends[other(side_)].seen()) {
      due = waiting.early.begin()->second.packet.time + kOneWayTimeout;
    }
    if (due > state_.out.now()) return waiting.timer.arm(due);
    skip_hole();
  }
}

void Reassembler::skip_hole() {
  const Backlog& waiting = *backlog_;
  const Connection::End& receiver = tcp_.ends[other(side_)];
  const bool taken = acknowledged() > delivered_;
  std::int64_t end = waiting.early.empty() ? acknowledged() : waiting.early.begin()->first;
  if (taken) end = std::min(end, acknowledged());
  const PacketRef packet =
      waiting.early.empty() ? receiver.last_segment : waiting.early.begin()->second.packet;
  const auto length = static_cast<std::uint64_t>(end - std::exchange(delivered_, end));

  const bool missed = taken || !receiver.seen();
  if (missed && tcp_.reader != nullptr) {
    const Subject subject(Party::of(tcp_.ends[side_].endpoint), Party::of(receiver.endpoint));
    state_.out.raise(capture::finding.gap, subject, packet, [&] {
      return fmt::format("{} of TCP from {} to {} before packet {} {}", counted(length, "byte"),
                         subject.src().name, subject.dst().name, packet.id.record(),
                         taken ? "were acknowledged but not captured" : "never appeared");
    });
  }
  receiver_.on_gap(side_, {missed ? StreamGap::Cause::not_captured : StreamGap::Cause::lost, length, packet});
  drain();
}

void Reassembler::catch_up() {
  while (behind_hole() && acknowledged() > delivered_) {
    // One number that is acknowledged at the very end is a FIN.
    if (backlog_->early.empty() && acknowledged() == delivered_ + 1 && !finished_) {
      return add({delivered_, {}, {}, tcp_.ends[other(side_)].last_segment, true});
    }
    skip_hole();
  }
}

void Reassembler::flush() {
  while (behind_hole()) skip_hole();
}

void Reassembler::abandon() {
  muted_ = true;
  behind_hole() = false;
  if (!backlog_) return;
  backlog_->early.clear();
  backlog_->share.set(0);
  backlog_->acknowledged_at.reset();
}

}  // namespace fabscope::net
