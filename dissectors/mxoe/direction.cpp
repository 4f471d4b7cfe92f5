#include "dissectors/mxoe/direction.h"

#include <fmt/core.h>

#include "dissectors/core/model/capture_protocol.h"
#include "dissectors/mxoe/fields.h"

namespace fabscope::mxoe {
namespace {

/// The payload of the longest frame of the packet's message, which for a MEDIUM may not be in the capture.
std::uint32_t longest_frame(const Packet& packet) {
  constexpr std::uint32_t kHeaders = 26, kMediumHeaders = 34;
  const auto own = static_cast<std::uint32_t>(packet.payload.length);
  if (packet.type != Type::medium) return kHeaders + own;
  const bool last = packet.fragment > 0 && packet.length / (packet.fragment + 1U) > own;
  return kMediumHeaders + (last ? std::min((packet.length - own) / packet.fragment, 0xffffU) : own);
}

}  // namespace

Direction::Direction(const Site& site, const Flow& reverse)
    : site_(site),
      reverse_(reverse),
      inbox_(site_),
      gap_timer_(site.shared.out.timers(), [this](Time) { report_missed(); }),
      resends_(site_),
      rendezvous_(site_) {}

std::uint16_t Direction::number_of(std::int64_t position) const {
  return static_cast<std::uint16_t>(std::uint64_t{generation_} << 14 |
                                    Numbers::wrap(static_cast<std::uint64_t>(position)));
}

void Direction::start(std::uint16_t number, bool known) {
  acked_ = static_cast<std::int64_t>(Numbers::wrap(number));
  acked_by_ = site_.shared.out.packet();
  inbox_.start(acked_, known);
  sent_.clear();
  last_filled_ = {};
  resends_.forget();
  withdrawn_.reset();
  void_ack_.reset();
  generation_ = generation_of(number);
  synchronised_ = true;
  used_ = false;
}

void Direction::reset() {
  stale_next_ = used_ ? std::optional(number_of(inbox_.end())) : std::nullopt;
  start(0, true);
  rendezvous_.forget();
  synchronised_ = false;
  last_ack_.reset();
  last_acknum_ = 0;
}

void Direction::synchronise(std::uint16_t number) {
  if (!synchronised_ || generation_of(number) != generation_) {
    start(number, false);
  } else if (const auto withdrawn = std::exchange(withdrawn_, {}); withdrawn && withdrawn->number == number) {
    start(number, true);
    resends_.dispute(withdrawn->replacement, withdrawn->connect);
  }
  used_ = true;
}

Direction::Tracked Direction::track(const Packet& packet, const Datagram& frame, Marks& marks) {
  using Kind = Inbox::Arrival::Kind;
  if (!used_ || generation_of(packet.seq) != generation_) [[unlikely]] {
    synchronise(packet.seq);
  }
  const std::int64_t position = Numbers::unwrap(packet.seq, inbox_.next());
  const std::int64_t end_before = inbox_.end();
  const Inbox::Arrival arrival = inbox_.accept(position, packet, frame);
  Readings& readings = site_.shared.readings;

  if (arrival.kind == Kind::repeat) {
    marks.resend = true;
    note_repeat(position, packet, frame.packet);
  } else if (position >= end_before) {
    note_first_sighting(position, packet, frame.packet, marks, end_before);
  } else if (arrival.kind == Kind::late && !inbox_.before_capture(position) && missed_unreported_ > 0) {
    --missed_unreported_;
  } else if (arrival.missing_since && frame.packet.time - arrival.missing_since->time >= kSameMoment) {
    marks.resend = true;
    resends_.on_hole_filled(position, *arrival.missing_since, inbox_.end());
  }
  if (arrival.kind != Kind::repeat && position < end_before && find_sent(position) == nullptr) {
    last_filled_ = {position, frame.packet, longest_frame(packet), 0, packet.type};
  }
  if (arrival.kind != Kind::repeat && packet.type == Type::rndv) {
    rendezvous_.on_rndv(packet, position, frame.packet);
  }

  if (site_.shared.out.needs().messages) {
    if (position >= 0) readings.add(field.position, position);
    if (sees_acks()) readings.add(field.in_flight, inbox_.end() - acked_);
    if (arrival.completes) readings.add(field.completes, packet.length);
    const bool in_turn = arrival.kind == Kind::next || position == inbox_.next();
    marks.carrier = site_.rider && in_turn && !marks.resend && packet.type < Type::rndv;
  }
  return {position, arrival.kind};
}

void Direction::note_first_sighting(std::int64_t position, const Packet& packet, PacketRef ref, Marks& marks,
                                    std::int64_t end_before) {
  if (sent_.size() >= limit.in_flight.cap) sent_.pop_front();
  const bool empty = packet.type == Type::notify || packet.length == 0;
  sent_.push_back({position, ref, longest_frame(packet), 0, packet.type, empty});
  if (position == end_before) return;
  marks.after_loss = true;
  site_.shared.readings.add(field.skipped, position - end_before);
}

Direction::Sent* Direction::find_sent(std::int64_t position) {
  std::size_t low = 0;
  for (std::size_t high = sent_.size(); low < high;) {
    const std::size_t middle = (low + high) / 2;
    if (sent_[middle].position < position) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  if (low < sent_.size() && sent_[low].position == position) return &sent_[low];
  return last_filled_.packet.id && last_filled_.position == position ? &last_filled_ : nullptr;
}

void Direction::note_repeat(std::int64_t position, const Packet& packet, PacketRef ref) {
  Shared& shared = site_.shared;
  Sent* sent = find_sent(position);
  if (sent != nullptr && (packet.fragment == 0 || sent->resends == 0) && sent->resends < UINT16_MAX) {
    ++sent->resends;
  }
  ++repeated_;
  last_repeat_ = ref.time;
  shared.readings.add(field.resend, sent != nullptr ? sent->resends : 1);
  if (sent != nullptr) shared.readings.add(field.original, sent->packet.id);
  shared.out.raise(finding.retransmission, site_.flow, ref, [&] {
    return fmt::format("{} sent seq {} again (packet {})", site_.flow.src.name, Numbers::wrap(packet.seq),
                       ref.id.record());
  });

  if (last_ack_ && Numbers::distance(packet.seq, *last_ack_) > 0 && !resends_.disputes(*last_ack_)) {
    return resends_.on_needless_resend(position, acked_by_, false);
  }
  if (void_ack_ && Numbers::distance(packet.seq, void_ack_->first) > 0) {
    return resends_.on_needless_resend(position, void_ack_->second, true);
  }
  const HeldMessage* held = inbox_.first_held();
  const bool hole = held != nullptr && held->position > inbox_.next() && position > inbox_.next();
  resends_.on_resend({position, sent != nullptr ? std::optional(sent->packet) : std::nullopt, packet.type,
                      longest_frame(packet), hole ? std::optional(inbox_.next()) : std::nullopt});
}

void Direction::deliver(Tracked tracked, const Packet& packet, const Datagram& frame) {
  inbox_.deliver(tracked.kind, tracked.position, packet, frame);
  if (tracked.kind == Inbox::Arrival::Kind::held) give_up_holes();
}

void Direction::give_up_holes() {
  Publisher& out = site_.shared.out;
  const auto skip_hole = [this] {
    return inbox_.skip_to(std::max(inbox_.first_held()->position, inbox_.next() + 1));
  };
  while (inbox_.overfull()) {
    out.limit_reached(site_.shared.held_messages > limit.all_held.cap ? limit.all_held : limit.held);
    skip_hole();
  }
  // With no acknowledgements to go by: a sender that goes on for so long without resending has had one.
  while (!sees_acks() && inbox_.first_held() != nullptr &&
         out.now() - std::max(inbox_.first_held()->first.time, last_repeat_) > kResendsOver) {
    const PacketRef shown_by = inbox_.first_held()->first;
    note_missed(skip_hole(), shown_by);
  }
}

void Direction::deliver_stale(const Packet& packet, const Datagram& frame) {
  if (packet.seq != stale_next_ || !Inbox::in_one_frame(packet)) return;
  stale_next_ = static_cast<std::uint16_t>((packet.seq & 0xc000) | Numbers::wrap(packet.seq + 1U));
  inbox_.hand_over(packet, frame, Delivery::Turn::before_capture);
}

void Direction::on_ack(std::uint16_t ack, PacketRef packet, bool after_lost_acks) {
  const std::optional<std::uint16_t> before = last_ack_;
  if (!synchronised_) [[unlikely]] {
    last_ack_ = ack;
    if (before && before != ack && site_.rider) site_.rider->on_missed(1);
    return;
  }
  const std::int64_t position = Numbers::unwrap(ack, inbox_.next());
  if (generation_of(ack) == generation_ && !resends_.disputes(ack)) {
    if (position >= acked_ || !before) last_ack_ = ack;
    if (position > acked_) advance(position, packet, after_lost_acks);
  }
  resends_.on_receiver_alive(packet.time);
}

void Direction::advance(std::int64_t acked, PacketRef packet, bool after_lost_acks) {
  Shared& shared = site_.shared;
  if (acked > inbox_.next()) [[unlikely]] {
    const std::uint64_t missed = inbox_.skip_to(acked);
    // A capture of one direction lacks the other on purpose.
    if (site_.flow.messages() > 0) note_missed(missed, packet);
  }
  acked_ = acked;
  acked_by_ = packet;

  const Sent* newest = nullptr;
  bool resent = false;
  for (; !sent_.empty() && sent_.front().position < acked; sent_.pop_front()) {
    newest = &sent_.front();
    resent = resent || newest->resends > 0;
    site_.largest_delivered = std::max<std::size_t>(site_.largest_delivered, newest->frame_length);
    site_.medium_delivered = site_.medium_delivered || newest->type == Type::medium;
  }
  const bool timed = newest != nullptr && !resent && newest->position == acked - 1;
  if (timed) site_.flow.round_trip.record(packet.time - newest->packet.time);
  if (shared.out.needs().messages) {
    shared.readings.add_reverse(field.acked, acked);
    shared.readings.add_reverse(field.in_flight, inbox_.end() - acked);
    if (newest != nullptr) shared.readings.add(field.ack_of, newest->packet.id);
    if (timed) shared.readings.add_reverse(field.round_trip, packet.time - newest->packet.time);
  }

  resends_.on_progress(acked, inbox_.end(), after_lost_acks);
  rendezvous_.on_ack(acked);
  if (site_.rider && acked == inbox_.end()) site_.rider->on_settled(site_.side);
}

void Direction::on_liback(const Packet& truc, PacketRef packet) {
  if (truc.session == kNoSession) {
    if (!void_ack_ || void_ack_->first != truc.ack) void_ack_ = {truc.ack, packet};
    last_acknum_ = truc.acknum;
    return;
  }
  const std::uint32_t before = std::exchange(last_acknum_, truc.acknum);
  on_ack(truc.ack, packet, before != 0 && truc.acknum > before + 1);
}

void Direction::on_expected(std::uint16_t number, PacketRef connect) {
  constexpr std::uint64_t kFirstNumber = 1;
  const bool from_first = Numbers::wrap(number) == kFirstNumber;
  const std::int64_t position = Numbers::unwrap(number, inbox_.next());
  if (synchronised_ && generation_of(number) == generation_ && position >= acked_ &&
      (position <= inbox_.end() || !from_first)) {
    if (from_first && position < inbox_.end()) resends_.excuse_next_round();
    return on_ack(number, connect);
  }
  const auto unused = synchronised_ && !used_ ? std::optional(number_of(acked_)) : std::nullopt;
  start(number, true);
  last_ack_ = number;
  if (unused) withdrawn_ = {*unused, number, connect};
}

bool Direction::on_refused(std::uint16_t number) {
  resends_.forget();
  rendezvous_.forget();
  const Sent* sent = find_sent(Numbers::unwrap(number, inbox_.next()));
  return sent != nullptr && (sent->resends > 0 || sent->empty);
}

void Direction::note_missed(std::uint64_t count, PacketRef shown_by) {
  if (missed_unreported_ == 0) missed_shown_by_ = shown_by;
  missed_unreported_ += count;
  // A mirror port can put an acknowledgement ahead of what it covers.
  gap_timer_.arm(site_.shared.out.now() + kSameMoment);
}

void Direction::report_missed() {
  const std::uint64_t count = std::exchange(missed_unreported_, 0);
  if (count == 0) return;
  missed_ += count;
  site_.shared.out.raise(capture::finding.gap, site_.flow, missed_shown_by_, [&] {
    return fmt::format("the capture lacks {} that {} received from {} (see packet {})",
                       counted(count, "MX message"), site_.flow.dst.name, site_.flow.src.name,
                       missed_shown_by_.id.record());
  });
}

void Direction::finish() {
  resends_.finish();
  report_missed();
  inbox_.skip_to(inbox_.end());
}

Standing Direction::standing() const {
  const bool settled = sees_acks() && acked_ == inbox_.end();
  return {site_.flow.messages() > 0, inbox_.first_held() != nullptr,
          settled ? std::optional(acked_by_.time) : std::nullopt, rendezvous_.last_progress(),
          rendezvous_.size()};
}

void Direction::report(Report& report) const {
  const auto known = [](bool condition, std::uint64_t number) { return condition ? Value(number) : Value(); };
  report.figures(
      site_.flow,
      {{"sequence", known(used_, Numbers::wrap(number_of(inbox_.end()))), "next seq", Role::sequence},
       {"acked", known(sees_acks(), Numbers::wrap(last_ack_.value_or(0))), "acked", Role::acknowledged},
       {"in_flight", known(synchronised_ && sees_acks(), static_cast<std::uint64_t>(inbox_.end() - acked_)),
        "in flight", Role::in_flight},
       {"repeated", repeated_, "resends", Role::resends},
       {"missed", missed_ + missed_unreported_}});
  if (reverse_.messages() > 0) rendezvous_.report(report);
}

}  // namespace fabscope::mxoe
