// Finds the protocol of a connection. One seen from its start is settled by its first bytes. One joined later
// is searched for a while, and then only now and again, at ever longer intervals.
#include "dissectors/core/capture_protocol.h"
#include "dissectors/net/stream.h"

namespace fabscope::net {
namespace {

constexpr Duration kFirstRest = 1s;
constexpr std::uint8_t kMostDoublings = 6;

}  // namespace

void Stream::pass(Side side, const StreamBytes& bytes) {
  if (connection_.reader != nullptr) return connection_.reader->on_bytes(side, bytes);
  if (!followed_ && !directions_[side].muted) audition(side, bytes);
}

void Stream::pass(Side side, const StreamGap& gap) {
  if (connection_.reader != nullptr) return connection_.reader->on_gap(side, gap);
  directions_[side].unbroken = false;
  if (directions_[side].muted) return;
  if (!audition_) {
    connection_.ends[side].from_start = false;
    return;
  }
  audition_->add(side, gap);
  limit_audition();
}

void Stream::audition(Side side, const StreamBytes& bytes) {
  Direction& direction = directions_[side];
  Connection::End& end = connection_.ends[side];
  if (audition_) audition_->add(side, bytes);
  const Bytes run = audition_ ? audition_->unbroken(side) : bytes.bytes;
  const Opening opening{connection_, side, run, run.size() - bytes.bytes.size(),
                        end.from_start && direction.unbroken};

  bool undecided = false;
  for (Tracker* tracker : commons_.trackers) {
    if (forced_ != nullptr && tracker != forced_) continue;
    const Recognition answer = forced_ != nullptr ? Recognition::yes : tracker->recognise(opening);
    if (answer == Recognition::yes) {
      const bool held = audition_ != nullptr;
      hand_to(*tracker);
      if (!held) pass(side, bytes);
      return;
    }
    undecided = undecided || answer == Recognition::maybe;
  }

  if (!undecided && opening.from_start) {
    // The other direction may still be known: a member that has dialled the wrong service, say.
    direction.muted = end.foreign = true;
    if (!audition_) end.from_start = false;
    if (directions_[other(side)].muted) rest(Time::max());
    return;
  }
  if (!audition_) {
    audition_ = std::make_unique<Audition>(commons_.auditions);
    audition_->add(side, bytes);
  }
  limit_audition();
}

void Stream::hand_to(Tracker& tracker) {
  followed_ = true;
  const std::unique_ptr<Audition> held = std::move(audition_);
  tracker.follow(connection_);
  if (held && connection_.reader != nullptr) held->play(*connection_.reader);
  // A reader knows nothing of what a muted direction skipped.
  for (const Side side : {Side{0}, Side{1}}) {
    if (std::exchange(directions_[side].muted, false) && held) {
      pass(side, {StreamGap::Cause::lost, UINT32_MAX, commons_.out.packet()});
    }
  }
}

void Stream::limit_audition() {
  const std::size_t held = audition_->memory();
  if (held <= capture::limit.unrecognised_bytes.cap) return;
  end_audition();
  if (commons_.patience >= held) {
    commons_.patience -= held;
    return;
  }
  rest(commons_.out.now() + kFirstRest * (1 << rests_));
  if (rests_ < kMostDoublings) ++rests_;
}

void Stream::end_audition() {
  if (!std::exchange(audition_, nullptr)) return;
  for (const Side side : {Side{0}, Side{1}}) {
    if (directions_[side].delivered > 0) connection_.ends[side].from_start = false;
  }
}

void Stream::rest(Time until) {
  resting_until_ = until;
  audition_.reset();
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

void Stream::wake() {
  resting_until_ = Time::min();
  for (const Side side : {Side{0}, Side{1}}) {
    directions_[side] = {};
    Connection::End fresh;
    fresh.endpoint = connection_.ends[side].endpoint;
    connection_.ends[side] = fresh;
  }
}

}  // namespace fabscope::net
