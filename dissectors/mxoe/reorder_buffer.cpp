#include "dissectors/mxoe/reorder_buffer.h"

#include <algorithm>

namespace fabscope::mxoe {
namespace {

bool carries_data(Type type) { return is_message(type) && type != Type::rndv; }

}  // namespace

void ReorderBuffer::start(std::int64_t position, bool known) {
  skip_to(end_);
  next_ = end_ = first_ = missed_end_ = position;
  missed_ = known ? 0 : UINT64_MAX;
}

bool ReorderBuffer::take_missed(std::int64_t position) {
  const std::int64_t age = missed_end_ - 1 - position;
  if (age < 0 || age >= kMissedHistory || (missed_ >> age & 1) == 0) return false;
  missed_ ^= std::uint64_t{1} << age;
  return true;
}

std::unique_ptr<HeldMessage> ReorderBuffer::make_held(std::int64_t position, const Packet& packet,
                                                      PacketRef first) {
  TrackerState& state = context_.state;
  ++state.held_messages;
  if (state.spare_messages.empty())
    state.spare_messages.push_back(std::make_unique<HeldMessage>(state.store));
  std::unique_ptr<HeldMessage> held = std::move(state.spare_messages.back());
  state.spare_messages.pop_back();
  held->position = position;
  held->first = first;
  held->match = packet.match;
  held->has_data = carries_data(packet.type);
  held->length = held->has_data ? packet.length : 0;
  held->received = 0;
  held->fragments.reset();
  return held;
}

ReorderBuffer::Arrival ReorderBuffer::accept_irregular(std::int64_t position, const Packet& packet,
                                                       const Datagram& frame) {
  using Kind = Arrival::Kind;
  if (position < next_) return {in_one_frame(packet) && take_missed(position) ? Kind::late : Kind::repeat};

  Arrival arrival{Kind::held};
  auto index = std::ranges::lower_bound(held_, position, {}, &HeldMessage::position);
  if (index != held_.end()) arrival.missing_since = (*index)->first;
  if (index == held_.end() || (*index)->position != position) {
    index = held_.insert(index, make_held(position, packet, frame.packet));
  } else if ((*index)->whole() || (*index)->fragments[packet.fragment]) {
    return {Kind::repeat};
  }
  end_ = std::max(end_, position + 1);

  HeldMessage& message = **index;
  message.last = frame.packet;
  message.fragments[packet.fragment] = true;
  message.received += packet.payload.length;
  if (context_.reader && message.has_data && context_.reader->needs_bytes(message.match)) {
    message.bytes.add(packet.fragment, 1, packet.payload, frame);
  }
  arrival.completes = !in_one_frame(packet) && message.whole();
  return arrival;
}

void ReorderBuffer::deliver(Arrival::Kind kind, std::int64_t position, const Packet& packet,
                            const Datagram& frame) {
  switch (kind) {
    case Arrival::Kind::next: return deliver_frame(packet, frame, MessageOrder::in_order);
    case Arrival::Kind::late:
      return deliver_frame(packet, frame,
                           before_capture(position) ? MessageOrder::before_capture : MessageOrder::recovered);
    case Arrival::Kind::held: return release_ready();
    case Arrival::Kind::repeat: return;
  }
}

void ReorderBuffer::deliver_frame(const Packet& packet, const Datagram& frame, MessageOrder order) {
  if (!context_.reader || !carries_data(packet.type)) return;
  std::vector<Extent>& extents = context_.state.extents;
  extents.clear();
  if (context_.state.out.needs().messages) append_extents_of(packet.payload, frame, extents);
  context_.reader->on_message(context_.side, {{frame.packet, packet.payload, extents, order}, packet.match});
}

void ReorderBuffer::drop_first() {
  constexpr std::size_t kMaxSpare = 16;
  TrackerState& state = context_.state;
  --state.held_messages;
  held_.front()->bytes.clear();
  if (state.spare_messages.size() < kMaxSpare) state.spare_messages.push_back(std::move(held_.front()));
  held_.erase(held_.begin());
}

void ReorderBuffer::release_ready() {
  while (!held_.empty() && held_.front()->position == next_ && held_.front()->whole()) {
    HeldMessage& message = *held_.front();
    ++next_;
    if (context_.reader && message.has_data) {
      const Assembly::Joined joined = message.bytes.join();
      const Payload data = Payload{joined.bytes, message.length}.first(message.length);
      context_.reader->on_message(context_.side, {{message.last, data, joined.extents}, message.match});
    }
    drop_first();
  }
}

void ReorderBuffer::miss_until(std::int64_t position) {
  const auto shifted = [](std::uint64_t bits, std::int64_t by) {
    return by < kMissedHistory ? bits << by : 0;
  };
  missed_ = shifted(missed_, position - missed_end_) | ~shifted(UINT64_MAX, position - next_);
  missed_end_ = position;
  if (context_.reader)
    context_.reader->on_missed(context_.side, static_cast<std::uint64_t>(position - next_));
  next_ = position;
  end_ = std::max(end_, position);
}

std::uint64_t ReorderBuffer::skip_to(std::int64_t position) {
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

bool ReorderBuffer::overfull() const {
  return held_.size() > limit.held.cap ||
         (!held_.empty() && context_.state.held_messages > limit.all_held.cap);
}

}  // namespace fabscope::mxoe
