// The JOINs of a link and the checks that members make of them; and who is who when the capture holds no
// JOIN.
#include <fmt/core.h>

#include "dissectors/mesh/framing.h"
#include "dissectors/mesh/link.h"

namespace fabscope::mesh {
namespace {

/// The system that a frame shows its sender to be, or kNone. `up` is from the direction's last beat.
std::uint32_t sender_of(const Body& body, Mask up) {
  const auto only = [](Mask mask) { return std::has_single_bit(mask) ? *Systems(mask) : kNone; };
  if (const auto* beat = std::get_if<Beat>(&body)) return beat->leads ? beat->leader : only(beat->up);
  if (const auto* hello = std::get_if<Hello>(&body)) return hello->system;
  if (const auto* rendering = std::get_if<Rendering>(&body)) return rendering->system;
  // A member echoes the clocks of the others, never its own.
  if (const auto* perf = std::get_if<Perf>(&body)) return only(up & ~perf->echoed);
  return kNone;
}

}  // namespace

void Link::on_join(Side side, const Join& join, PacketRef packet) {
  Direction& direction = directions_[side];
  direction.join = direction.last_frame = direction.last_beat = packet;
  direction.version = join.version;
  direction.awaits_join = false;
  if (join.version < kFirstWithFleet) direction.frames.stop();
  ends_[side] = {join.system < kMostSystems ? join.system : kNone,
                 {},
                 join.version,
                 join.systems,
                 join.backend,
                 std::string(join.host),
                 std::string(join.gpu)};
  out_.end_wait(join_wait_);

  if (directions_[other(side)].foreign) return on_foreign(other(side), packet);
  if (!directions_[other(side)].join.id) {
    if (side != connection().dialer) place(packet);
    return;
  }
  agreed_ = joins_agree(packet);
  rejected_ = !agreed_;
  if (rejected_) state_ = "refused";
  if (!agreed_) return;
  place(packet);
  fleet()->members().size = std::min(join.systems, kMostSystems);
}

/// In the order in which members check.
bool Link::joins_agree(PacketRef packet) {
  const Side dialer = connection().dialer.value_or(0);
  const Identity& near = ends_[dialer];
  const Identity& far = ends_[other(dialer)];
  const bool ids_fit = near.system < far.system && far.system < std::min(far.systems, kMostSystems);
  if (near.version == far.version && near.systems == far.systems && ids_fit) return true;

  if (near.system < far.system && far.system != kNone) place(packet);
  const auto claimant = [&](Side side) {
    const std::string address = connection().ends[side].endpoint.host_text();
    const Identity& end = ends_[side];
    const std::string id =
        end.system != kNone ? fmt::format("system {}", end.system) : "a system with an id over 7";
    return Party{fmt::format("{} ({})", id, end.host.empty() ? address : escaped(end.host)), address,
                 connection().ends[side].endpoint};
  };
  const Subject subject(claimant(dialer), claimant(other(dialer)));
  const auto raise = [&](const FindingKind& kind, const std::string& what) {
    out_.raise(kind, subject, packet, [&] {
      return fmt::format("{} cannot link to {}: {} (packet {})", subject.src().name, subject.dst().name, what,
                         packet.id.record());
    });
  };
  if (near.version != far.version) {
    raise(finding.version_mismatch,
          fmt::format("they speak link versions {} and {}", near.version, far.version));
  } else if (near.systems != far.systems) {
    raise(finding.size_mismatch,
          fmt::format("they are configured for {} and {} systems", near.systems, far.systems));
  } else {
    const bool in_range = near.system < far.systems && far.system < far.systems;
    raise(finding.wrong_system, !in_range                   ? "an id is beyond the fleet's size"
                                : near.system == far.system ? "both have the same id"
                                                            : "the higher id is dialling the lower");
  }
  return false;
}

void Link::on_foreign(Side side, PacketRef packet) {
  directions_[side].foreign = true;
  directions_[side].frames.stop();
  if (!directions_[other(side)].join.id || std::exchange(rejected_, true)) return;
  state_ = "refused";
  out_.end_wait(join_wait_);
  const Endpoint& stranger = connection().ends[side].endpoint;
  const bool dialled = side == connection().dialer;
  const Subject subject =
      dialled ? Subject({stranger.host_text(), stranger.host_text()}, party(other(side)))
              : Subject({connection().ends[other(side)].endpoint.host_text(), {}}, Party::of(stranger));
  out_.raise(
      dialled ? finding.malformed_frame : finding.join_unanswered, subject, packet,
      [&] {
        return dialled ? fmt::format("{} opened a link to {} with something other than a JOIN (packet {})",
                                     subject.src().name, subject.dst().name, packet.id.record())
                       : fmt::format(
                             "{} answered the JOIN of system {} with something else (packet {}): it is "
                             "another service",
                             subject.dst().name, system(other(side)), packet.id.record());
      },
      dialled ? Severity::warning : Severity::error);
}

void Link::identify(Side side, const Decoded& frame, PacketRef packet) {
  const std::uint32_t sender = system(side) == kNone ? sender_of(frame.body, directions_[side].up) : kNone;
  const bool learnt = sender < kMostSystems && sender != system(other(side));
  if (learnt) ends_[side].system = sender;
  // Another link may have identified this one's listener since.
  if (learnt || !fleet_ || frame.type == Type::perf || !directions_[side].beating) place(packet);
}

void Link::place(PacketRef packet) {
  std::optional<Side> dialer = connection().dialer;
  for (Side side = 0; side < 2 && !dialer; ++side) {
    const std::uint32_t peer = system(other(side));
    std::uint32_t ignored = kNone;
    const Endpoint& far = connection().ends[other(side)].endpoint;
    if (system(side) == 0 || (peer != kNone && system(side) < peer) || far.port == kDefaultPort ||
        commons_.roster.fleet_at(far, ignored) != nullptr) {
      dialer = side;
    }
  }
  for (Side side = 0; side < 2; ++side) {
    const Endpoint& endpoint = connection().ends[side].endpoint;
    ends_[side].address = dialer == other(side) ? endpoint : endpoint.with_port(0);
  }
  commons_.roster.place(fleet_, ends_, packet);
  const bool pair_known = system(0) != kNone && system(1) != kNone && system(0) != system(1);
  const bool accepted = agreed_ || !directions_[0].join.id || !directions_[1].join.id;
  if (pair_known && accepted && !holds_hops_) take_over_hops(packet);
}

/// A new link between two members replaces the old one.
void Link::take_over_hops(PacketRef packet) {
  holds_hops_ = true;
  auto& hops = fleet()->members().hops;
  const std::uint64_t previous = std::max(hops[system(0)][system(1)].link, hops[system(1)][system(0)].link);
  if (previous > connection().id) return end();
  if (Link* old = commons_.links.find(previous); old != nullptr && !old->ended_) {
    old->state_ = "replaced";
    old->end();
  }
  for (Side side = 0; side < 2; ++side) {
    Hop& hop = hops[system(side)][system(other(side))];
    if (!connection().ends[side].seen()) continue;
    hop = {connection().id, !ended_, agreed_ ? hop.doubt : packet.time};
  }
}

void Link::wait_for_join(Duration patience) {
  for (Side side = 0; side < 2; ++side) {
    const Direction& joined = directions_[side];
    const Connection::End& mute = connection().ends[other(side)];
    const bool acknowledged = mute.seen() && !connection().ends[side].owed_since.id;
    if (!joined.join.id || !directions_[other(side)].awaits_join || mute.last_bytes.id || mute.behind_hole ||
        rejected_)
      continue;
    if (out_.now() - joined.join.time < patience) return timer_.arm(joined.join.time + patience);
    if (!acknowledged) continue;
    std::uint32_t listener = kNone;
    const Fleet* home = commons_.roster.fleet_at(mute.endpoint, listener);
    const std::string host = mute.endpoint.host_text();
    const Party holder = home != nullptr               ? home->members().party(listener)
                         : side == connection().dialer ? Party::of(mute.endpoint)
                                                       : Party{host, host};
    const std::string own_host = connection().ends[side].endpoint.host_text();
    const Party waiter = home != nullptr && system(side) != kNone ? home->members().party(system(side))
                         : fleet() != nullptr                     ? party(side)
                                                                  : Party{own_host, own_host};
    out_.wait(join_wait_, finding.join_unanswered, {waiter, holder},
              {waiter, holder, "to answer its JOIN", "which TCP acknowledged", joined.join});
  }
}

void Link::close_in_handshake(const Closing& closing) {
  // Of a JOIN that is shorter than any we know, the part that all versions share has still come.
  for (Side side = 0; side < 2; ++side) {
    const auto join =
        directions_[side].awaits_join ? believable_join(directions_[side].frames.partial()) : std::nullopt;
    if (join) on_join(side, *join, closing.packet);
  }
  if (directions_[closing.side].join.id) wait_for_join(patience_.suspect);

  const Direction& closer = directions_[closing.side];
  const Time answered = directions_[other(closing.side)].join.time;
  const bool spurned = agreed_ && closing.side == connection().dialer && !closer.beating &&
                       !closer.in_doubt && closing.packet.time - answered < patience_.suspect;
  if (spurned && fleet() != nullptr)
    fleet()->hearing().on_spurned(system(closing.side), system(other(closing.side)), closing.packet);
}

}  // namespace fabscope::mesh
