#include "dissectors/net/tcp/detector.h"

#include "dissectors/core/model/capture_protocol.h"

namespace fabscope::net {

Detector::Detector(TrackerState& state, TcpState& tcp, Tracker* forced, bool resumed)
    : state_(state),
      tcp_(tcp),
      forced_(forced),
      directions_{
          Reassembler(state, tcp, 0, resumed ? std::max(tcp.spaces[0].sent, tcp.spaces[0].acknowledged) : 0,
                      *this),
          Reassembler(state, tcp, 1, resumed ? std::max(tcp.spaces[1].sent, tcp.spaces[1].acknowledged) : 0,
                      *this)} {
  if (!resumed) return;
  for (Connection::End& end : tcp.ends) end.from_start = end.foreign = false;
}

void Detector::on_bytes(Side side, const StreamBytes& bytes) {
  if (tcp_.reader != nullptr) return tcp_.reader->on_bytes(side, bytes);
  if (outcome_ == Outcome::undecided && !directions_[side].muted()) detect(side, bytes);
}

void Detector::on_gap(Side side, const StreamGap& gap) {
  if (tcp_.reader != nullptr) return tcp_.reader->on_gap(side, gap);
  unbroken_[side] = false;
  if (directions_[side].muted()) return;
  if (!undetected_) {
    tcp_.ends[side].from_start = false;
    return;
  }
  undetected_->add(side, gap);
  limit_undetected();
}

void Detector::on_fin(Side side, PacketRef packet) {
  tcp_.ends[side].closed = true;
  const StreamEvent event{StreamEvent::Kind::fin, side, packet};
  if (tcp_.reader != nullptr) {
    tcp_.reader->on_event(event);
  } else if (undetected_) {
    undetected_->add(event);
  }
}

void Detector::detect(Side side, const StreamBytes& bytes) {
  Connection::End& end = tcp_.ends[side];
  if (undetected_) undetected_->add(side, bytes);
  const Bytes run = undetected_ ? undetected_->unbroken(side) : bytes.bytes;
  const Opening opening{tcp_, side, run, run.size() - bytes.bytes.size(), end.from_start && unbroken_[side]};

  bool undecided = false;
  for (Tracker* tracker : state_.trackers) {
    if (forced_ != nullptr && tracker != forced_) continue;
    const Recognition answer = forced_ != nullptr ? Recognition::yes : tracker->recognise(opening);
    if (answer == Recognition::yes) {
      const bool held = undetected_ != nullptr;
      hand_to(*tracker);
      if (!held) on_bytes(side, bytes);
      return;
    }
    undecided = undecided || answer == Recognition::maybe;
  }

  if (!undecided && opening.from_start) {
    // The other direction may still be known: a member that has dialled the wrong service, say.
    directions_[side].mute();
    end.foreign = true;
    if (!undetected_) end.from_start = false;
    if (directions_[other(side)].muted()) give_up(Outcome::foreign);
    return;
  }
  if (!undetected_) {
    undetected_ = std::make_unique<DetectionBuffer>(state_.undetected);
    undetected_->add(side, bytes);
  }
  limit_undetected();
}

void Detector::hand_to(Tracker& tracker) {
  outcome_ = Outcome::followed;
  const std::unique_ptr<DetectionBuffer> held = std::move(undetected_);
  tracker.follow(tcp_);
  if (held && tcp_.reader != nullptr) held->play(*tcp_.reader);
  // A reader knows nothing of what a muted direction skipped.
  for (const Side side : {Side{0}, Side{1}}) {
    if (!directions_[side].muted()) continue;
    directions_[side].unmute();
    if (held) on_gap(side, {StreamGap::Cause::lost, UINT32_MAX, state_.out.packet()});
  }
}

void Detector::limit_undetected() {
  const std::size_t held = undetected_->memory();
  if (held <= capture::limit.unrecognised_bytes.cap) return;
  drop_undetected();
  if (state_.search_budget < held) return give_up(Outcome::paused);
  state_.search_budget -= held;
}

void Detector::drop_undetected() {
  if (!std::exchange(undetected_, nullptr)) return;
  for (const Side side : {Side{0}, Side{1}}) {
    if (directions_[side].delivered() > 0) tcp_.ends[side].from_start = false;
  }
}

void Detector::give_up(Outcome outcome) {
  outcome_ = outcome;
  undetected_.reset();
  for (Reassembler& direction : directions_) direction.abandon();
}

}  // namespace fabscope::net
