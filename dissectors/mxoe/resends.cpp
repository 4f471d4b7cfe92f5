#include "dissectors/mxoe/resends.h"

#include <fmt/core.h>

namespace fabscope::mxoe {
namespace {

/// A running receiver acknowledges within 1/64 s.
constexpr Duration kPromptAnswer = 60ms;
/// Where the receiver shows no sign of life, a stall explains so many rounds as well as a small MTU does.
constexpr std::uint32_t kRoundsToBlameSize = 10;
/// Tunnels take their headers out of an ordinary MTU, but hardly more than this leaves.
constexpr std::size_t kSafeFrame = 1280;

std::uint64_t seq_of(std::int64_t position) { return Numbers::wrap(static_cast<std::uint64_t>(position)); }

}  // namespace

Resends::Resends(Site& site)
    : site_(site), timer_(site.shared.out.timers(), [this](Time now) {
        if (stuck_ && now < stuck_->last + kResendsOver) return timer_.arm(stuck_->last + kResendsOver);
        finish();
        give_up();
      }) {}

void Resends::excuse_next_round() { excused_until_ = site_.shared.out.now() + 750ms; }

void Resends::on_resend(const Resend& resend) {
  const Time now = site_.shared.out.now();
  if (now < excused_until_ || (resend.original && now - resend.original->time < kSameMoment)) return;
  // With no acknowledgements in the capture, a number shows that it arrived by dropping out of the rounds.
  if (stuck_ && resend.position > stuck_->what.position && now - stuck_->last > 1200ms) give_up();
  if (!stuck_ || resend.position < stuck_->what.position) {
    stuck_ = Stuck{resend, resend.original.value_or(site_.shared.out.packet()), Time()};
  } else if (resend.position > stuck_->what.position || now - stuck_->last < kSameMoment) {
    return;
  }
  stuck_->what.hole = resend.hole;
  stuck_->last = now;
  ++stuck_->rounds;
  stuck_->receiver_was_alive = receiver_alive_ > stuck_->since.time + kSameMoment;
  timer_.arm(now + kResendsOver);
  diagnose(false);
}

void Resends::diagnose(bool final) {
  const Resend& what = stuck_->what;
  if (dispute_) {
    return wait(finding.sequence_disagreement,
                fmt::format("it named that number, then {} in packet {}", Numbers::wrap(dispute_->expected),
                            dispute_->connect.id.record()));
  }
  if (stuck_->rounds < site_.shared.stuck_resends) return;
  if (what.hole) return wait(finding.loss, fmt::format("seq {} before it never comes", seq_of(*what.hole)));

  const bool alive = stuck_->receiver_was_alive;
  if (what.type == Type::medium && !site_.medium_delivered) {
    const std::string conflict = site_.build_conflict();
    if (!conflict.empty()) return wait(finding.build_mismatch, conflict);
    if (alive && what.frame_length <= kSafeFrame && site_.largest_delivered > 0) {
      return wait(finding.build_mismatch, "the receiver runs and takes short messages, but no MEDIUM");
    }
  }
  if (what.frame_length > std::max(site_.largest_delivered, alive ? kSafeFrame : kOrdinaryMtu) &&
      (alive || final || stuck_->rounds >= kRoundsToBlameSize)) {
    return wait(finding.mtu_black_hole,
                fmt::format("it needs an MTU of {}, and nothing {} was seen to arrive", what.frame_length,
                            site_.largest_delivered == 0 ? "that long"
                                                         : fmt::format("above {}", site_.largest_delivered)));
  }
  if (alive && stuck_->last - receiver_alive_ < kResendsOver) {
    return wait(finding.loss, "the receiver runs but does not get it");
  }
  wait(finding.receiver_stalled, "no answer of any kind");
}

void Resends::wait(const FindingKind& cause, const std::string& why) {
  const Resend& what = stuck_->what;
  site_.shared.out.wait(wait_, cause, site_.flow,
                        {site_.flow.src, site_.flow.dst,
                         fmt::format("to acknowledge {} seq {}", type_name(what.type), seq_of(what.position)),
                         fmt::format("resent {}; {}", times(stuck_->rounds), why), stuck_->since});
}

void Resends::conclude(std::int64_t end, bool after_lost_acks) {
  Publisher& out = site_.shared.out;
  const Resend& what = stuck_->what;
  if (!waiting() && what.position >= explained_until_) {
    const auto evidence = [&](std::string_view ending) {
      return fmt::format("{} had to resend seq {} (packet {}) {}, which cost {}{}", site_.flow.src.name,
                         seq_of(what.position), stuck_->since.id.record(), times(stuck_->rounds),
                         duration_text(out.now() - stuck_->since.time), ending);
    };
    if (after_lost_acks) {
      out.raise(finding.ack_loss, site_.flow, stuck_->since,
                [&] { return evidence("; the numbers of the LIBACKs have a gap"); });
    } else if (stuck_->receiver_was_alive || out.now() - stuck_->last < kPromptAnswer) {
      out.raise(finding.loss, site_.flow, stuck_->since, [&] { return evidence(""); });
    } else {
      wait(finding.receiver_stalled, "then acknowledged with no new resend");
    }
  }
  explained_until_ = std::max(explained_until_, end);
  give_up();
}

void Resends::on_needless_resend(std::int64_t position, PacketRef ack, bool without_session) {
  Publisher& out = site_.shared.out;
  if (out.now() < excused_until_ || out.now() - ack.time < kSameMoment) return;
  out.raise(finding.ack_loss, site_.flow, out.packet(), [&] {
    const std::string seen =
        fmt::format("{} resent seq {} (packet {}), which packet {} had acknowledged", site_.flow.src.name,
                    seq_of(position), out.packet().id.record(), ack.id.record());
    if (!without_session) return Evidence(seen);
    return Evidence(
        seen + " to no session",
        "The path is sound: Open-MX cannot address a LIBACK to a peer that never sent it a CONNECT "
        "request. Have both sides connect.");
  });
}

void Resends::on_hole_filled(std::int64_t position, PacketRef shown_by, std::int64_t end) {
  Publisher& out = site_.shared.out;
  if (out.now() - shown_by.time < kSameMoment) return;
  explained_until_ = end;
  out.raise(finding.loss, site_.flow, out.packet(), [&] {
    return fmt::format("a frame of seq {} from {} to {} was lost: packet {} brought it {} after packet {}",
                       seq_of(position), site_.flow.src.name, site_.flow.dst.name, out.packet().id.record(),
                       duration_text(out.now() - shown_by.time), shown_by.id.record());
  });
}

void Resends::give_up() {
  site_.shared.out.end_wait(wait_);
  stuck_.reset();
}

void Resends::forget() {
  give_up();
  dispute_.reset();
  explained_until_ = INT64_MIN;
}

void Resends::finish() {
  if (stuck_) diagnose(true);
}

}  // namespace fabscope::mxoe
