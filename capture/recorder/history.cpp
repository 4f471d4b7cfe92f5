#include "capture/recorder/history.h"

#include <algorithm>
#include <new>

#include "dissectors/core/model/capture_protocol.h"

namespace fabscope::capture {
namespace {

constexpr std::size_t kLongestTail = 512;  // a few windows
constexpr std::size_t kShortestTail = 8;
constexpr std::size_t kLongestHandshake = 32;
// In frames. A message is reported late if its flow was still being recognised, or if it spans frames.
constexpr std::size_t kMaxMessageDelay = 1024;
constexpr Duration kLongestHandshakePause = 1ms;

}  // namespace

History::History(std::size_t bytes)
    : capacity_(bytes / alignof(Slot) * alignof(Slot)),
      buffer_(std::make_unique_for_overwrite<std::uint8_t[]>(bytes)),
      tail_length_(kLongestTail) {}

void History::add(const Frame& frame) {
  const Bytes bytes = frame.data.first(capacity_ / 2).captured;
  const std::size_t size = (sizeof(Slot) + bytes.size() + alignof(Slot) - 1) / alignof(Slot) * alignof(Slot);
  if (end_ % capacity_ + size > capacity_) end_ += capacity_ - end_ % capacity_;
  while (oldest_ != nullptr && end_ + size - oldest_->position > capacity_) retire_oldest();
  std::uint8_t* const place = buffer_.get() + end_ % capacity_;
  std::ranges::copy(bytes, place + sizeof(Slot));

  const Transmission* seen = reader_.read(frame);
  Conversation* const conversation = seen != nullptr ? conversation_of(*seen) : nullptr;
  const bool syn = seen != nullptr && seen->tcp && seen->tcp->syn;
  Slot* const slot = new (place) Slot{frame, end_, conversation, syn, newest_};
  slot->frame.data.captured = {place + sizeof(Slot), bytes.size()};
  (newest_ != nullptr ? newest_->newer : oldest_) = slot;
  newest_ = slot;
  end_ += size;
  if (conversation == nullptr) return;
  ++conversation->buffered;
  conversation->last_time = frame.time;
}

History::Conversation* History::conversation_of(const Transmission& seen) {
  const auto ends = EndpointPair::of(seen.src, seen.dst);
  if (const auto found = conversations_.find(ends); found != conversations_.end()) return found->second.get();
  const std::size_t cap = limit.recorded_conversations.cap;
  // There may be no idle one to forget, so a flood must not search at every frame.
  if (conversations_.size() >= cap && refused_++ % (cap / 8) == 0) forget_idle();
  if (conversations_.size() >= cap) return nullptr;
  return conversations_.emplace(ends, std::make_unique<Conversation>(Conversation{ends})).first->second.get();
}

History::Slot* History::find(PacketId packet) {
  Slot* slot = newest_;
  for (std::size_t back = 0; slot != nullptr && back < kMaxMessageDelay; ++back, slot = slot->older) {
    if (slot->frame.id == packet) return slot;
  }
  return nullptr;
}

void History::note(const Message& message) {
  Slot* const last = find(message.packet.id);
  if (last == nullptr || last->conversation == nullptr) return;
  last->conversation->recognised = true;
  if (!message.marks.handshake) return;
  last->handshake = true;
  for (const Extent& part : message.extents.first(std::min(message.extents.size(), kLongestHandshake))) {
    if (Slot* slot = find(part.packet)) slot->handshake = true;
  }
}

void History::retire_oldest() {
  const Slot& slot = *oldest_;
  oldest_ = slot.newer;
  (oldest_ != nullptr ? oldest_->older : newest_) = nullptr;
  Conversation* const conversation = slot.conversation;
  if (conversation == nullptr) return;
  --conversation->buffered;
  if (conversation->recognised) return keep(*conversation, slot);
  conversation->has_gap = true;
  if (conversation->buffered == 0) conversations_.erase(EndpointPair(conversation->ends));
}

void History::keep(Conversation& conversation, const Slot& slot) {
  const std::size_t length = tail_length_ - std::min(tail_length_, conversation.buffered);
  const bool wanted = length > 0 || slot.handshake;
  if (wanted) {
    const Bytes bytes = slot.frame.data.captured;
    Copy& copy =
        conversation.tail.emplace_back(Copy{slot.frame, {bytes.begin(), bytes.end()}, slot.handshake});
    copy.frame.data.captured = copy.bytes;
    kept_bytes_ += copy.cost();
  }
  conversation.has_gap |= !wanted;
  shorten_tail(conversation, length);
  if (kept_bytes_ > capacity_ / 2) free_memory();
  if (kept_bytes_ < capacity_ / 8) tail_length_ = kLongestTail;
}

void History::shorten_tail(Conversation& conversation, std::size_t length) {
  const auto drop_first = [&](std::list<Copy>& list) {
    kept_bytes_ -= list.front().cost();
    list.pop_front();
    conversation.has_gap = true;
  };
  while (conversation.tail.size() > length) {
    if (!conversation.tail.front().handshake) {
      drop_first(conversation.tail);
      continue;
    }
    conversation.handshake.splice(conversation.handshake.end(), conversation.tail, conversation.tail.begin());
    if (conversation.handshake.size() > kLongestHandshake) drop_first(conversation.handshake);
  }
}

/// Forgets the older half of the conversations that have no frame in the buffer.
void History::forget_idle() {
  std::vector<Conversation*> idle;
  for (const auto& [ends, conversation] : conversations_) {
    if (conversation->buffered == 0) idle.push_back(conversation.get());
  }
  std::ranges::sort(idle, {}, &Conversation::last_time);
  idle.resize((idle.size() + 1) / 2);
  for (Conversation* conversation : idle) {
    shorten_tail(*conversation, 0);
    for (const Copy& copy : conversation->handshake) kept_bytes_ -= copy.cost();
    conversations_.erase(EndpointPair(conversation->ends));
  }
}

/// Frees a quarter of the allowance: first from long tails, then idle conversations, and at worst from all.
void History::free_memory() {
  const auto enough = [this] { return kept_bytes_ <= capacity_ * 3 / 8; };
  while (!enough() && tail_length_ > kShortestTail) {
    tail_length_ /= 2;
    for (const auto& [ends, conversation] : conversations_) shorten_tail(*conversation, tail_length_);
  }
  for (std::size_t before = 0; !enough() && before != conversations_.size();) {
    before = conversations_.size();
    forget_idle();
  }
  if (enough()) return;
  for (const auto& [ends, conversation] : conversations_) shorten_tail(*conversation, 0);
  if (enough()) return;
  for (const auto& [ends, conversation] : conversations_) conversation->handshake.clear();
  kept_bytes_ = 0;
}

void History::replay(absl::FunctionRef<bool(const Frame&)> use) const {
  absl::flat_hash_map<const Conversation*, Time> first_buffered;
  for (const Slot* slot = oldest_; slot != nullptr; slot = slot->newer) {
    first_buffered.try_emplace(slot->conversation, slot->frame.time);
  }
  std::vector<Frame> older;
  for (const auto& [ends, conversation] : conversations_) {
    const auto& tail = conversation->tail;
    if (tail.empty() && conversation->buffered == 0) continue;
    for (const Copy& copy : tail) older.push_back(copy.frame);
    Time next = tail.empty() ? first_buffered.at(conversation.get()) : tail.front().frame.time;
    Time stamped_next = next;
    for (auto copy = conversation->handshake.rbegin(); copy != conversation->handshake.rend(); ++copy) {
      Frame& frame = older.emplace_back(copy->frame);
      if (!conversation->has_gap) continue;
      stamped_next -= std::clamp<Duration>(next - frame.time, 1us, kLongestHandshakePause);
      next = std::exchange(frame.time, stamped_next);
    }
  }
  std::ranges::sort(older, {}, [](const Frame& frame) { return std::pair(frame.time, frame.id); });

  auto old = older.begin();
  for (const Slot* slot = oldest_; slot != nullptr; slot = slot->newer) {
    const Frame& frame = slot->frame;
    for (; old != older.end() && old->time <= frame.time; ++old) {
      if (!use(*old)) return;
    }
    if (!use(frame)) return;
  }
}

}  // namespace fabscope::capture
