#pragma once

#include <functional>
#include <list>
#include <optional>
#include <vector>

#include "dissectors/core/base/byte_writer.h"
#include "dissectors/mxoe/wire.h"
#include "probe/base/clock.h"

namespace fabscope::probe {

/// A whole MX message.
struct MxMessage {
  std::uint64_t match = 0;
  Buffer bytes = {};
};

/// Sends a packet to the partner, once its addresses and session are filled in.
using Emit = std::function<void(mxoe::Packet)>;

/// The sender's half of a rendezvous: long messages that wait to be pulled.
class SendWindows {
 public:
  SendWindows(std::size_t reply_size, Emit emit) : reply_size_(reply_size), emit_(std::move(emit)) {}

  /// Gives the window to name in the RNDV.
  mxoe::Window add(MxMessage message);
  void serve(const mxoe::Packet& pull);
  /// On a NOTIFY. Gives the message's match bits, if the window was open.
  std::optional<std::uint64_t> close(mxoe::Window window);
  void clear() { slots_.clear(); }

 private:
  struct Slot {
    std::uint8_t use = 22;  ///< Open-MX's first is 23
    std::optional<MxMessage> message = {};
  };

  Slot* find(mxoe::Window window);

  std::size_t reply_size_;
  Emit emit_;
  std::vector<Slot> slots_;
};

/// The receiver's half: asks for each announced message a block at a time, and again for a block with a hole.
class Pulls {
 public:
  struct Finished {
    mxoe::Window window;
    MxMessage message;
  };

  Pulls(std::uint8_t endpoint, std::size_t reply_size, Emit emit);

  void begin(const mxoe::Packet& rndv, Instant time);
  std::optional<Finished> take(const mxoe::Packet& reply, Instant time);
  /// Repeats what is overdue, and says when to call again.
  Instant tick(Instant time);
  void clear() { pulls_.clear(); }
  std::uint64_t repeats() const { return repeats_; }

 private:
  struct Block {
    std::size_t index;
    std::uint32_t missing;  ///< a bit for each reply
    bool repeated = false;
  };
  struct Pull {
    mxoe::Window window;
    std::uint32_t handle;
    MxMessage message;
    Instant last_progress;
    std::size_t next_block = 0;
    std::vector<Block> asked = {};
  };

  std::size_t block_length(const Pull& pull, std::size_t block) const;
  void ask(const Pull& pull, std::size_t block);
  void ask_for_more(Instant time);

  std::uint32_t magic_;
  std::size_t reply_size_;
  Emit emit_;
  std::list<Pull> pulls_;
  std::uint32_t begun_ = 0;
  std::uint64_t repeats_ = 0;
};

}  // namespace fabscope::probe
