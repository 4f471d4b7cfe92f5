#include "dissectors/mxoe/inbox.h"

#include <algorithm>

namespace fabscope::mxoe {
namespace {

bool carries_data(Type type) { return is_message(type) && type != Type::rndv; }

}  // namespace

void Inbox::start(std::int64_t position, bool known) {
  skip_to(end_);
  next_ = end_ = first_ = missed_end_ = position;
  missed_ = known ? 0 : UINT64_MAX;
}

bool Inbox::take_missed(std::int64_t position) {
  const std::int64_t age = missed_end_ - 1 - position;
  if (age < 0 || age >= kRemembered || (missed_ >> age & 1) == 0) return false;
  missed_ ^= std::uint64_t{1} << age;
  return true;
}

std::unique_ptr<HeldMessage> Inbox::make_held(std::int64_t position, const Packet& packet, PacketRef first) {
  Shared& shared = site_.shared;
  ++shared.held_messages;
  if (shared.spare_messages.empty())
    shared.spare_messages.push_back(std::make_unique<HeldMessage>(shared.store));
  std::unique_ptr<HeldMessage> held = std::move(shared.spare_messages.back());
  shared.spare_messages.pop_back();
  held->position = position;
  held->first = first;
  held->match = packet.match;
  held->has_data = carries_data(packet.type);
  held->length = held->has_data ? packet.length : 0;
  held->received = 0;
  held->fragments.reset();
  return held;
}

Inbox::Arrival Inbox::accept_irregular(std::int64_t position, const Packet& packet, const Datagram& frame) {
  using Kind = Arrival::Kind;
  if (position < next_) return {in_one_frame(packet) && take_missed(position) ? Kind::late : Kind::repeat};

  Arrival arrival{Kind::held};
  auto place = std::ranges::lower_bound(held_, position, {}, &HeldMessage::position);
  if (place != held_.end()) arrival.missing_since = (*place)->first;
  if (place == held_.end() || (*place)->position != position) {
    place = held_.insert(place, make_held(position, packet, frame.packet));
  } else if ((*place)->whole() || (*place)->fragments[packet.fragment]) {
    return {Kind::repeat};
  }
  end_ = std::max(end_, position + 1);

  HeldMessage& message = **place;
  message.last = frame.packet;
  message.fragments[packet.fragment] = true;
  message.received += packet.payload.length;
  if (site_.rider && message.has_data && site_.rider->needs_bytes(message.match)) {
    message.bytes.add(packet.fragment, 1, packet.payload, frame);
  }
  arrival.completes = !in_one_frame(packet) && message.whole();
  return arrival;
}

void Inbox::deliver(Arrival::Kind kind, std::int64_t position, const Packet& packet, const Datagram& frame) {
  using Turn = Delivery::Turn;
  switch (kind) {
    case Arrival::Kind::next: return hand_over(packet, frame, Turn::in_order);
    case Arrival::Kind::late:
      return hand_over(packet, frame, before_capture(position) ? Turn::before_capture : Turn::recovered);
    case Arrival::Kind::held: return release_ready();
    case Arrival::Kind::repeat: return;
  }
}

void Inbox::hand_over(const Packet& packet, const Datagram& frame, Delivery::Turn turn) {
  if (!site_.rider || !carries_data(packet.type)) return;
  std::vector<Extent>& extents = site_.shared.extents;
  extents.clear();
  if (site_.shared.out.needs().messages) append_extents_of(packet.payload, frame, extents);
  site_.rider->on_message(site_.side, {frame.packet, packet.match, packet.payload, extents, turn});
}

void Inbox::drop_first() {
  constexpr std::size_t kMostSpare = 16;
  Shared& shared = site_.shared;
  --shared.held_messages;
  held_.front()->bytes.clear();
  if (shared.spare_messages.size() < kMostSpare) shared.spare_messages.push_back(std::move(held_.front()));
  held_.erase(held_.begin());
}

void Inbox::release_ready() {
  while (!held_.empty() && held_.front()->position == next_ && held_.front()->whole()) {
    HeldMessage& message = *held_.front();
    ++next_;
    if (site_.rider && message.has_data) {
      const Assembly::Joined joined = message.bytes.join();
      const Payload data = Payload{joined.bytes, message.length}.first(message.length);
      site_.rider->on_message(site_.side, {message.last, message.match, data, joined.extents});
    }
    drop_first();
  }
}

void Inbox::miss_until(std::int64_t position) {
  const auto shifted = [](std::uint64_t bits, std::int64_t by) { return by < kRemembered ? bits << by : 0; };
  missed_ = shifted(missed_, position - missed_end_) | ~shifted(UINT64_MAX, position - next_);
  missed_end_ = position;
  if (site_.rider) site_.rider->on_missed(static_cast<std::uint64_t>(position - next_));
  next_ = position;
  end_ = std::max(end_, position);
}

std::uint64_t Inbox::skip_to(std::int64_t position) {
  std::int64_t missed = 0;
  while (next_ < position) {
    while (!held_.empty() && held_.front()->position < position && !held_.front()->whole()) drop_first();
    const std::int64_t resume = held_.empty() ? position : std::min(position, held_.front()->position);
    missed += resume - next_;
    if (resume > next_) miss_until(resume);
    release_ready();
  }
  return static_cast<std::uint64_t>(missed);
}

bool Inbox::overfull() const {
  return held_.size() > limit.held.cap || (!held_.empty() && site_.shared.held_messages > limit.all_held.cap);
}

}  // namespace fabscope::mxoe
