// Finds the protocol of a connection. One seen from its start is settled by its first bytes. One joined later
// is searched for a while, and then only now and again, at ever longer intervals.
#include "dissectors/core/model/capture_protocol.h"
#include "dissectors/net/stream.h"

namespace fabscope::net {
namespace {

constexpr Duration kFirstPause = 1s;
constexpr std::uint8_t kMostDoublings = 6;

}  // namespace

void Stream::pass(Side side, const StreamBytes& bytes) {
  if (connection_.reader != nullptr) return connection_.reader->on_bytes(side, bytes);
  if (!followed_ && !directions_[side].muted) detect(side, bytes);
}

void Stream::pass(Side side, const StreamGap& gap) {
  if (connection_.reader != nullptr) return connection_.reader->on_gap(side, gap);
  directions_[side].unbroken = false;
  if (directions_[side].muted) return;
  if (!undetected_) {
    connection_.ends[side].from_start = false;
    return;
  }
  undetected_->add(side, gap);
  limit_undetected();
}

void Stream::detect(Side side, const StreamBytes& bytes) {
  Direction& direction = directions_[side];
  Connection::End& end = connection_.ends[side];
  if (undetected_) undetected_->add(side, bytes);
  const Bytes run = undetected_ ? undetected_->unbroken(side) : bytes.bytes;
  const Opening opening{connection_, side, run, run.size() - bytes.bytes.size(),
                        end.from_start && direction.unbroken};

  bool undecided = false;
  for (Tracker* tracker : state_.trackers) {
    if (forced_ != nullptr && tracker != forced_) continue;
    const Recognition answer = forced_ != nullptr ? Recognition::yes : tracker->recognise(opening);
    if (answer == Recognition::yes) {
      const bool held = undetected_ != nullptr;
      hand_to(*tracker);
      if (!held) pass(side, bytes);
      return;
    }
    undecided = undecided || answer == Recognition::maybe;
  }

  if (!undecided && opening.from_start) {
    // The other direction may still be known: a member that has dialled the wrong service, say.
    direction.muted = end.foreign = true;
    if (!undetected_) end.from_start = false;
    if (directions_[other(side)].muted) pause_detection(Time::max());
    return;
  }
  if (!undetected_) {
    undetected_ = std::make_unique<DetectionBuffer>(state_.undetected);
    undetected_->add(side, bytes);
  }
  limit_undetected();
}

void Stream::hand_to(Tracker& tracker) {
  followed_ = true;
  const std::unique_ptr<DetectionBuffer> held = std::move(undetected_);
  tracker.follow(connection_);
  if (held && connection_.reader != nullptr) held->play(*connection_.reader);
  // A reader knows nothing of what a muted direction skipped.
  for (const Side side : {Side{0}, Side{1}}) {
    if (std::exchange(directions_[side].muted, false) && held) {
      pass(side, {StreamGap::Cause::lost, UINT32_MAX, state_.out.packet()});
    }
  }
}

void Stream::limit_undetected() {
  const std::size_t held = undetected_->memory();
  if (held <= capture::limit.unrecognised_bytes.cap) return;
  drop_undetected();
  if (state_.search_budget >= held) {
    state_.search_budget -= held;
    return;
  }
  pause_detection(state_.out.now() + kFirstPause * (1 << pauses_));
  if (pauses_ < kMostDoublings) ++pauses_;
}

void Stream::drop_undetected() {
  if (!std::exchange(undetected_, nullptr)) return;
  for (const Side side : {Side{0}, Side{1}}) {
    if (directions_[side].delivered > 0) connection_.ends[side].from_start = false;
  }
}

void Stream::pause_detection(Time until) {
  paused_until_ = until;
  undetected_.reset();
  for (const Side side : {Side{0}, Side{1}}) {
    Direction& direction = directions_[side];
    direction.muted = true;
    connection_.ends[side].behind_hole = false;
    if (!direction.backlog) continue;
    direction.backlog->early.clear();
    direction.backlog->share.set(0);
    direction.backlog->acknowledged_at.reset();
    direction.acknowledged = 0;
  }
}

void Stream::resume_detection() {
  paused_until_ = Time::min();
  for (const Side side : {Side{0}, Side{1}}) {
    directions_[side] = {};
    Connection::End fresh;
    fresh.endpoint = connection_.ends[side].endpoint;
    connection_.ends[side] = fresh;
  }
}

}  // namespace fabscope::net
