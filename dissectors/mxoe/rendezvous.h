#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dissectors/mxoe/context.h"
#include "dissectors/mxoe/coverage.h"

namespace fabscope::mxoe {

/// The large messages of one direction: each is announced by a RNDV, fetched by its receiver with PULLs, and
/// ended by the receiver's NOTIFY. After any call but on_ack, deliver() gives the reader the message that has
/// completed, if any.
class Rendezvous {
 public:
  explicit Rendezvous(DirectionContext& context);

  void on_rndv(const Packet& rndv, std::int64_t position, PacketRef packet);
  void on_ack(std::int64_t acked) {
    if (!open_.empty()) note_acknowledged(acked);
  }
  /// Returns whether it asks for a block again.
  bool on_pull(const Packet& pull, const PullKey& key, PacketRef packet);
  /// Returns whether it is a duplicate.
  bool on_reply(const Packet& reply, const Datagram& frame);
  void on_notify(const Packet& notify, PacketRef packet);
  /// The owner's driver refused the pull under `key`.
  void on_nack(const Packet& nack, const PullKey& key, PacketRef packet);
  /// The capture lacks messages from the receiver, which may have been NOTIFYs.
  void on_missed_notify();
  /// Whether a transfer has all its data, so that the receiver's next message is its NOTIFY.
  bool notify_due() const;
  void deliver() {
    if (ready_ != nullptr) deliver_ready();
  }

  void forget();
  void finish() { report_loss(); }
  void report(Report& report) const;
  bool announced(Window window) const { return find(window) != nullptr; }
  bool waiting() const;
  std::size_t size() const { return open_.size(); }
  Time last_progress() const { return last_progress_; }

 private:
  struct Block {
    std::uint32_t frame_index = 0;
    std::uint32_t requests = 0;
    PacketRef first;
  };
  /// A block that was requested again, with no reply so far. A NACK may yet explain it.
  struct SuspectedLoss {
    PacketRef pull;
    std::string evidence;
  };
  struct Transfer {
    explicit Transfer(Assembly::Store& store) : bytes(store) {}

    Window window;
    PacketRef start;
    std::optional<std::uint64_t> match;  // empty if the RNDV was not seen
    std::int64_t position = 0;
    std::uint32_t length = 0;  // from the RNDV, and later from the PULL
    std::optional<Time> acknowledged;

    std::optional<PullKey> key;
    std::array<Block, 8> blocks;  // the most recently requested; at most 4 are outstanding
    std::size_t blocks_requested = 0;
    Time last_request;
    std::size_t longest_reply = 0;
    Coverage coverage;
    Assembly bytes;
    bool refused = false;
    bool delivered = false;
    bool notified = false;
    WaitId wait = 0;
  };

  Transfer* find(Window window) const;
  Transfer* find(std::uint32_t handle, std::uint32_t magic) const;
  Transfer* begin(Window window, PacketRef packet);
  void close(Transfer& transfer);
  void take_length(Transfer& transfer, std::uint32_t taken, PacketRef packet);
  void note_acknowledged(std::int64_t acked);
  void on_timer(Time now);
  void note_late_receive(Transfer& transfer, Time now);
  void note_repeated_pull(Transfer& transfer, const Block& block, const Packet& pull);
  void report_loss();
  void deliver_ready();
  Operation operation_of(const Transfer& transfer) const;

  DirectionContext& context_;
  std::vector<std::unique_ptr<Transfer>> open_;  // oldest first; one for each of the 256 windows at most
  Transfer* ready_ = nullptr;
  std::optional<SuspectedLoss> suspected_loss_;
  Time last_progress_;
  Timer timer_;
};

}  // namespace fabscope::mxoe
