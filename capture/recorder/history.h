#pragma once

#include <list>
#include <memory>

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include "capture/transmission.h"
#include "dissectors/core/base/byte_writer.h"
#include "dissectors/core/model/message.h"

namespace fabscope::capture {

/// The latest frames, and what else it takes to analyse each recognised conversation again: its handshake,
/// and its last frames, since a stuck conversation is silent and busy ones push it out.
class History {
 public:
  /// The latest frames take `bytes`, and the older ones at most half as much again. Each conversation adds
  /// 200 bytes.
  explicit History(std::size_t bytes);

  void add(const Frame& frame);
  /// Reports a message that was found in an added frame.
  void note(const Message& message);
  /// Gives the frames in order, until `use` returns false. If frames after a handshake are gone, the
  /// handshake is restamped just before what remains, so that the gap does not look like silence.
  void replay(absl::FunctionRef<bool(const Frame&)> use) const;

 private:
  struct Copy {
    Frame frame;
    Buffer bytes;
    bool handshake;

    std::size_t cost() const {
      constexpr std::size_t kOverhead = 56;  // a list's links, and malloc's headers and padding
      return sizeof(Copy) + bytes.size() + kOverhead;
    }
  };
  struct Conversation {
    EndpointPair ends;
    std::list<Copy> handshake = {};
    std::list<Copy> tail = {};  // the frames just before those in the buffer, with no gap
    std::size_t buffered = 0;
    Time last_time = {};
    bool recognised = false;
    bool has_gap = false;
  };
  /// Lies in the buffer, in front of its frame's bytes.
  struct Slot {
    Frame frame;
    std::uint64_t position = 0;  // counted without wrapping
    Conversation* conversation = nullptr;
    bool handshake = false;
    Slot* older = nullptr;
    Slot* newer = nullptr;
  };

  Conversation* conversation_of(const Transmission& seen);
  Slot* find(PacketId packet);
  void retire_oldest();
  void keep(Conversation& conversation, const Slot& slot);
  void shorten_tail(Conversation& conversation, std::size_t length);
  void forget_idle();
  void free_memory();

  std::size_t capacity_;
  std::unique_ptr<std::uint8_t[]> buffer_;
  std::uint64_t end_ = 0;
  Slot* oldest_ = nullptr;
  Slot* newest_ = nullptr;

  TransmissionReader reader_;
  absl::flat_hash_map<EndpointPair, std::unique_ptr<Conversation>> conversations_;
  std::size_t kept_bytes_ = 0;
  std::size_t tail_length_;
  std::size_t refused_ = 0;
};

}  // namespace fabscope::capture
