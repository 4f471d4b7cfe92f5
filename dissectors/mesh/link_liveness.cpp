// Whether both ends of a link are alive: beats, silence, loss in one direction, and why it was closed.
#include <fmt/core.h>

#include "dissectors/mesh/fields.h"
#include "dissectors/mesh/link.h"

namespace fabscope::mesh {
namespace {

constexpr Duration kRecheck = 100ms;
/// Load reports come once a second, so this many rule out a backlog that was released at once.
constexpr std::uint32_t kReportsWithoutBeat = 3;
/// Random loss seldom takes one segment this many times.
constexpr std::uint32_t kVainResends = 3;

}  // namespace

void Link::note_frame(Side side, const Decoded& frame, const net::Framed& framed) {
  Direction& direction = directions_[side];
  const PacketRef packet = framed.packet;
  const PacketRef previous = std::exchange(direction.last_frame, packet);
  if (std::exchange(direction.in_doubt, false) || !previous.id) [[unlikely]] {
    direction.last_beat = packet;
    direction.beats_unbroken = false;
    direction.reports_since_beat = 0;
    if (Hop* own = hop(side)) own->doubt = packet.time;
  } else {
    direction.longest_silence = std::max(direction.longest_silence, packet.time - previous.time);
    if (packet.time - previous.time > patience_.suspect && !direction.suspected)
      note_pause(side, frame.type, framed, previous);
  }
  direction.suspected = false;

  if (const auto* beat = std::get_if<Beat>(&frame.body)) return note_beat(side, *beat, packet);
  if (frame.type != Type::loadrep || ++direction.reports_since_beat < kReportsWithoutBeat || ended_) return;
  const Duration patience = std::max(patience_.dead, 2 * direction.cadence.interval().value_or(0s));
  if (packet.time - direction.last_beat.time < patience) return;
  out_.wait(
      direction.no_beats, finding.beats_stopped, direction.flow,
      {party(other(side)), party(side), "to send a beat", "its load reports go on", direction.last_beat});
}

/// A pause that no wait reported: a large frame took that long, or nothing else was captured meanwhile
/// either.
void Link::note_pause(Side side, Type type, const net::Framed& framed, PacketRef previous) {
  const PacketRef packet = framed.packet;
  const auto evidence = [&] {
    const std::string pause = duration_text(packet.time - previous.time);
    if (packet.time - framed.first.time < patience_.suspect / 2) {
      return fmt::format("no frame came from {} for {} (packet {})", party(side).name, pause,
                         packet.id.record());
    }
    return fmt::format("a {} of {} bytes from {} took {} (packet {}), and beats wait behind it",
                       name_of(kTypeNames, static_cast<std::uint8_t>(type)), framed.data.length,
                       party(side).name, pause, packet.id.record());
  };
  out_.raise(finding.suspect_peer, directions_[side].flow, packet, evidence, Severity::note);
}

void Link::note_beat(Side side, const Beat& beat, PacketRef packet) {
  Direction& direction = directions_[side];
  const PacketRef previous = std::exchange(direction.last_beat, packet);
  const bool first = !std::exchange(direction.beating, true);
  const bool unbroken = std::exchange(direction.beats_unbroken, true);
  const auto gap = unbroken ? std::optional(packet.time - previous.time) : std::nullopt;
  if (gap) readings_.add(field.beat_gap, *gap);
  direction.cadence.on_beat(beat, gap);
  direction.reports_since_beat = 0;
  direction.term = beat.term;
  direction.up = beat.up;
  out_.end_wait(direction.no_beats);

  Fleet* const own = fleet();
  if (own == nullptr || system(side) == kNone) return;
  if (direction.cadence.interval()) own->members()[system(side)].interval = direction.cadence.interval();
  if (first && agreed_ && side == connection().dialer)
    own->hearing().on_linked(system(side), system(other(side)), packet);
}

void Link::on_event(const StreamEvent& event) {
  using enum StreamEvent::Kind;
  Direction& direction = directions_[event.side];
  switch (event.kind) {
    case fin:
    case reset: return on_close({event.side, event.packet, event.kind == reset});
    case forgotten:
      if (!ended_) state_ = "replaced";
      return end();
    case answered:
      directions_[other(event.side)].needless_resends = 0;
      if (lossy_ && direction.silence != 0) {
        out_.end_wait(direction.silence);
        lossy_ = false;
      }
      return;
    case needless_resend: ++direction.needless_resends; [[fallthrough]];
    case resend:
      ++direction.resends;
      if (!ended_) timer_.arm(event.packet.time + 1ns);
      return;
    default: return;
  }
}

void Link::review() {
  if (unjudged_close_) {
    const Time due = unjudged_close_->packet.time + patience_.suspect;
    return out_.now() >= due ? judge_close() : timer_.arm(due);
  }
  if (ended_ || rejected_) return;
  if (directions_[0].awaits_join || directions_[1].awaits_join) wait_for_join(patience_.dead);
  for (Side side = 0; side < 2; ++side) lossy_ = lossy_ || review_one_way_loss(side);
  for (Side side = 0; side < 2; ++side) {
    if (!lossy_) review_silence(side);
    review_requests(side);
  }
}

/// `side` resends in vain, although the other end's segments reach it.
bool Link::review_one_way_loss(Side side) {
  const Connection::End& own = connection().ends[side];
  const Connection::End& peer = connection().ends[other(side)];
  if (own.resends < kVainResends || !own.owed_since.id || !peer.seen() || peer.window_closed) return false;
  const Time since = own.owed_since.time;
  const bool peer_resends = directions_[other(side)].needless_resends >= 2 &&
                            peer.last_segment.time > since + patience_.suspect / 2;
  const bool peer_goes_on = peer.last_bytes.time > since + patience_.suspect;
  if (out_.now() - since < patience_.dead / 2 || peer.owed_since.id || !(peer_resends || peer_goes_on))
    return false;
  out_.end_wait(directions_[0].silence);
  out_.end_wait(directions_[1].silence);
  out_.wait(directions_[side].silence, finding.one_way_loss, directions_[side].flow,
            {party(side), party(other(side)), "to acknowledge its segments",
             "the other direction still arrives", own.owed_since});
  return true;
}

void Link::review_silence(Side side) {
  const Connection::End& own = connection().ends[side];
  if (!directions_[side].beating || !own.last_bytes.id) return;
  const Time last = own.last_bytes.time;
  const Time now = out_.now();
  if (now - last <= patience_.suspect) return timer_.arm(last + patience_.suspect + 1ns);

  // A path that is down both ways is one fault, not two members waiting for each other: the dialer's wait
  // stands.
  const bool mutual = own.resends > 0 && connection().ends[other(side)].resends > 0;
  if (mutual && system(side) < system(other(side)) && directions_[other(side)].silence != 0) {
    return out_.end_wait(directions_[side].silence);
  }

  // Silence means something only while the capture is seen to go on.
  // Other links are no witness just after all were quiet, nor of one that its unseen end may have reset.
  const Connection::End& peer = connection().ends[other(side)];
  Time witnessed = std::max(own.last_segment.time, peer.last_segment.time);
  if (fleet() != nullptr && peer.seen() &&
      fleet()->members().heard - fleet()->members().resumed >= patience_.suspect / 2) {
    witnessed = std::max(witnessed, fleet()->members().heard);
  }
  const bool dead =
      now - last >= patience_.dead && witnessed - last >= patience_.dead - patience_.suspect / 2;
  // Bytes that were acknowledged but not captured are no silence.
  if (witnessed - last > patience_.suspect / 2 && !own.behind_hole) {
    wait_for_sign(side, dead || directions_[side].given_up ? finding.silent_peer : finding.suspect_peer);
    directions_[side].given_up = dead || directions_[side].given_up;
  }
  if (!directions_[side].given_up && now - last < 2 * patience_.dead) timer_.arm(now + kRecheck);
}

void Link::wait_for_sign(Side side, const FindingKind& cause) {
  const Connection::End& own = connection().ends[side];
  const Connection::End& peer = connection().ends[other(side)];
  Wait wait{party(other(side)), party(side), "to send anything", {}, own.last_bytes};
  if (own.resends > 0 || peer.resends > 0) {
    wait.detail = "TCP resends go unanswered";
    wait.advice = "The host is down or the path drops packets: check power, cables, routes and filters.";
  } else if (own.last_segment.time - own.last_bytes.time > patience_.suspect / 2) {
    wait.detail = "its TCP still acknowledges";
    wait.advice =
        "The host is up but the process does not run: see whether it is stopped or swapping, and resume or "
        "restart it.";
  }
  directions_[side].suspected = true;
  out_.wait(directions_[side].silence, cause, directions_[side].flow, std::move(wait));
}

void Link::on_close(const Closing& closing) {
  if (ended_) return;
  const Side peer = other(closing.side);
  const auto works = [this](Side side) {
    return directions_[side].beating || !connection().ends[side].seen();
  };
  const bool worked = !rejected_ && works(0) && works(1);
  if (!worked) close_in_handshake(closing);
  if (worked && !lossy_) lossy_ = review_one_way_loss(0) || review_one_way_loss(1);
  if (worked && !lossy_) {
    // The closer's dead_ms may be shorter than ours.
    const Connection::End& far = connection().ends[peer];
    const auto quiet = [&](const Connection::End& end) {
      return closing.packet.time - end.last_bytes.time > patience_.suspect;
    };
    const bool unheard = far.resends > 0 && closing.packet.time - far.owed_since.time > patience_.suspect;
    const bool closer_was_silent =
        quiet(connection().ends[closing.side]) && connection().ends[closing.side].resends == 0;
    if (far.last_bytes.id && !far.behind_hole && (quiet(far) || unheard) &&
        (!closer_was_silent || directions_[peer].silence != 0)) {
      wait_for_sign(peer, finding.silent_peer);
    } else {
      unjudged_close_ = closing;
      timer_.arm(out_.now() + patience_.suspect);
    }
  }
  for (Side side = 0; worked && side < 2 && hop(side) != nullptr; ++side)
    fleet()->members()[system(side)].cut_off = true;
  if (!rejected_) state_ = "closed";
  end();
}

/// A fleet that is shut down closes all its links at once, which is no fault.
void Link::judge_close() {
  const Closing closing = *std::exchange(unjudged_close_, std::nullopt);
  const bool goes_on = fleet() != nullptr && connection().ends[other(closing.side)].seen() &&
                       fleet()->members().heard - closing.packet.time > patience_.suspect / 2;
  const PacketRef bad = directions_[other(closing.side)].fatal_frame;
  const auto evidence = [&] {
    return fmt::format("{} closed its working link to {} with {} (packet {}){}", party(closing.side).name,
                       party(other(closing.side)).name, closing.reset ? "RST" : "FIN",
                       closing.packet.id.record(),
                       bad.id ? fmt::format(", after the bad frame in packet {}", bad.id.record()) : "");
  };
  out_.raise(finding.link_closed, directions_[closing.side].flow, closing.packet, evidence,
             goes_on ? Severity::warning : Severity::note);
}

void Link::end() {
  ended_ = true;
  out_.end_wait(join_wait_);
  for (Side side = 0; side < 2; ++side) {
    Direction& direction = directions_[side];
    out_.end_wait(direction.silence);
    out_.end_wait(direction.no_beats);
    direction.requests.clear();
    if (Hop* own = hop(side)) own->open = false;
  }
}

}  // namespace fabscope::mesh
