#pragma once

#include <list>
#include <memory>

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include "capture/transmission.h"
#include "dissectors/core/base/byte_writer.h"
#include "dissectors/core/base/ring.h"
#include "dissectors/core/model/message.h"

namespace fabscope::capture {

/// The latest frames, and of each recognised conversation what else it takes to analyse them again: its
/// handshake, and its last frames, since a stuck conversation is silent and others push it out.
class History {
 public:
  /// The latest frames take `bytes`, and the older ones at most half as much again.
  explicit History(std::size_t bytes);

  void add(const Frame& frame);
  /// A message in a frame that was added.
  void note(const Message& message);
  /// Gives the frames in order, until `use` returns false. Where frames between a handshake and the rest of
  /// its conversation are gone, it is stamped just ahead of that rest, lest the gap be taken for silence.
  void replay(absl::FunctionRef<bool(const Frame&)> use) const;

 private:
  struct Copy {
    Frame frame;
    Buffer bytes;
    bool handshake;

    std::size_t cost() const { return sizeof(Copy) + bytes.size(); }
  };
  struct Conversation {
    EndpointPair ends;
    std::list<Copy> handshake = {};
    std::list<Copy> tail = {};  // unbroken up to its frames among the latest
    std::size_t among_latest = 0;
    Time last_time = {};
    bool recognised = false;
    bool has_gap = false;
  };
  struct Slot {
    Frame frame;
    std::uint64_t position = 0;  // in a buffer that never wraps
    Conversation* conversation = nullptr;
    bool handshake = false;
  };

  Conversation* conversation_of(const Transmission& seen);
  Slot* find(PacketId packet);
  void retire_oldest();
  void keep(Conversation& conversation, const Slot& slot);
  void shorten_tail(Conversation& conversation, std::size_t length);
  void forget_idle();
  void economise();

  std::size_t capacity_;
  std::unique_ptr<std::uint8_t[]> buffer_;
  std::uint64_t end_ = 0;
  Ring<Slot> latest_;

  TransmissionReader reader_;
  absl::flat_hash_map<EndpointPair, std::unique_ptr<Conversation>> conversations_;
  std::size_t kept_bytes_ = 0;
  std::size_t tail_length_;
  std::size_t refused_ = 0;
};

}  // namespace fabscope::capture
