#include "probe/mxlnd/rendezvous.h"

#include "probe/base/error.h"
#include "probe/base/plan.h"

namespace fabscope::probe {
namespace {

constexpr std::size_t kRepliesInBlock = 32;
constexpr std::size_t kBlocksInFlight = 4;
constexpr std::size_t kMaxWindows = 256;
constexpr Duration kPullTimeout = 1s;

constexpr std::uint32_t u32(std::size_t value) { return static_cast<std::uint32_t>(value); }

}  // namespace

mxoe::Window SendWindows::add(MxMessage message) {
  auto slot = std::ranges::find_if(slots_, [](const Slot& each) { return !each.message; });
  if (slot == slots_.end()) {
    if (slots_.size() == kMaxWindows) fail("the peer leaves {} long messages unpulled", kMaxWindows);
    slot = slots_.emplace(slot);
  }
  slot->message = std::move(message);
  return {static_cast<std::uint8_t>(slot - slots_.begin()), ++slot->use};
}

SendWindows::Slot* SendWindows::find(mxoe::Window window) {
  const bool open =
      window.id < slots_.size() && slots_[window.id].message && slots_[window.id].use == window.use;
  return open ? &slots_[window.id] : nullptr;
}

void SendWindows::serve(const mxoe::Packet& pull) {
  const Slot* slot = find(pull.window);
  if (slot == nullptr) return;  // a repeat that the NOTIFY has overtaken
  Payload rest =
      Payload::whole(slot->message->bytes).from(pull.frame_index * reply_size_).first(pull.block_length);
  for (std::size_t frame = pull.frame_index; rest.length > 0; ++frame, rest = rest.from(reply_size_)) {
    emit_({.type = mxoe::Type::pull_reply,
           .fragment = static_cast<std::uint8_t>(frame),
           .handle = pull.handle,
           .magic = pull.magic,
           .offset = u32(frame * reply_size_),
           .payload = rest.first(reply_size_)});
  }
}

std::optional<std::uint64_t> SendWindows::close(mxoe::Window window) {
  Slot* slot = find(window);
  if (slot == nullptr) return std::nullopt;
  return std::exchange(slot->message, std::nullopt)->match;
}

Pulls::Pulls(std::uint8_t endpoint, std::size_t reply_size, Emit emit)
    : magic_(mxoe::kPullMagic ^ endpoint), reply_size_(reply_size), emit_(std::move(emit)) {}

void Pulls::begin(const mxoe::Packet& rndv, Instant time) {
  std::size_t total = rndv.length;
  for (const Pull& pull : pulls_) total += pull.message.bytes.size();
  if (rndv.length == 0 || total > Plan::kMaxBytesInFlight || pulls_.size() == kMaxWindows) {
    fail("the peer announced a message of {} bytes, which no plan allows for", rndv.length);
  }
  // Open-MX's handle has a slot number, taken round robin, in its top 10 bits, and a generation below.
  constexpr std::uint32_t kSlots = 1 << 10;
  constexpr std::uint32_t kFirstGeneration = 0x23;
  const std::uint32_t handle = (begun_ % kSlots) << 22 | (kFirstGeneration + begun_ / kSlots);
  ++begun_;
  pulls_.push_back({rndv.window, handle, {rndv.match, Buffer(rndv.length)}, time});
  ask_for_more(time);
}

std::size_t Pulls::block_length(const Pull& pull, std::size_t block) const {
  const std::size_t full = kRepliesInBlock * reply_size_;
  return Payload::whole(pull.message.bytes).from(block * full).first(full).length;
}

void Pulls::ask(const Pull& pull, std::size_t block) {
  emit_({.type = mxoe::Type::pull,
         .length = u32(pull.message.bytes.size()),
         .window = pull.window,
         .handle = pull.handle,
         .magic = magic_,
         .block_length = u32(block_length(pull, block)),
         .frame_index = u32(block * kRepliesInBlock)});
}

void Pulls::ask_for_more(Instant time) {
  // Open-MX applies this limit to each transfer. Here it is shared, or several would overflow the receive
  // ring.
  std::size_t in_flight = 0;
  for (const Pull& pull : pulls_) in_flight += pull.asked.size();
  for (Pull& pull : pulls_) {
    for (; in_flight < kBlocksInFlight && block_length(pull, pull.next_block) > 0; ++in_flight) {
      const std::size_t replies = (block_length(pull, pull.next_block) + reply_size_ - 1) / reply_size_;
      pull.asked.push_back({pull.next_block, UINT32_MAX >> (kRepliesInBlock - replies)});
      pull.last_progress = time;
      ask(pull, pull.next_block++);
    }
  }
}

std::optional<Pulls::Finished> Pulls::take(const mxoe::Packet& reply, Instant time) {
  const auto pull = std::ranges::find(pulls_, reply.handle, &Pull::handle);
  if (pull == pulls_.end() || reply.magic != magic_ || reply.offset % reply_size_ != 0) return std::nullopt;
  const std::size_t frame = reply.offset / reply_size_;
  const auto block = std::ranges::find(pull->asked, frame / kRepliesInBlock, &Block::index);
  Buffer& bytes = pull->message.bytes;
  if (block == pull->asked.end() || reply.offset >= bytes.size() ||
      reply.payload.length != std::min(reply_size_, bytes.size() - reply.offset)) {
    return std::nullopt;
  }
  std::ranges::copy(reply.payload.captured, bytes.data() + reply.offset);
  pull->last_progress = time;
  block->missing &= ~(1U << frame % kRepliesInBlock);
  if (block->missing != 0) return std::nullopt;

  for (Block& overtaken : std::span(pull->asked.begin(), block)) {
    if (std::exchange(overtaken.repeated, true)) continue;
    ask(*pull, overtaken.index);
    ++repeats_;
  }
  pull->asked.erase(block);
  std::optional<Finished> finished;
  if (pull->asked.empty() && block_length(*pull, pull->next_block) == 0) {
    finished = {pull->window, std::move(pull->message)};
    pulls_.erase(pull);
  }
  ask_for_more(time);
  return finished;
}

Instant Pulls::tick(Instant time) {
  Instant next = Instant::max();
  for (Pull& pull : pulls_) {
    if (pull.asked.empty()) continue;
    if (time >= pull.last_progress + kPullTimeout) {
      for (const Block& block : pull.asked) ask(pull, block.index);
      repeats_ += pull.asked.size();
      pull.last_progress = time;
    }
    next = std::min(next, pull.last_progress + kPullTimeout);
  }
  return next;
}

}  // namespace fabscope::probe
