#pragma once

#include <map>

#include "dissectors/core/base/lazy.h"
#include "dissectors/core/model/frame.h"
#include "dissectors/core/track/sequence_ring.h"
#include "dissectors/rxd/wire.h"

namespace fabscope::rxd {

/// A sequence number that the capture holds.
struct Sent {
  std::uint64_t seq = 0;
  PacketRef first = {};
  std::uint32_t explained_before = 0;  ///< see Losses
  std::uint32_t resends = 0;
  std::uint16_t length = 0;
  Type type = Type::msg;
  bool prompts_ack = false;  ///< the receiver answers it at once, or the capture cannot tell
  bool late = false;         ///< first seen after a higher number, so perhaps not its first transmission
};

/// Which sequence numbers of one direction were seen and which were taken. It judges nothing.
class SendWindow {
 public:
  enum class Arrival : std::uint8_t { next, jump, late, repeat };

  /// What an advance of the acknowledged number passed over.
  struct Taken {
    const Sent* newest = nullptr;  ///< null if the capture lacks it
    std::uint64_t resends = 0;
    std::uint64_t late = 0;
    std::uint64_t unseen = 0;
    bool unanswered = false;  ///< the capture lacks the ACK of an operation
  };

  /// Numbers below `seq` were sent before the capture began.
  void start_at(std::uint64_t seq);
  bool started() const { return started_; }
  /// The sender turns out to be further back than the capture's first packet.
  void reach_back(std::uint64_t seq);

  /// Notes the number as seen. Unless it is a repeat or was taken, add() must follow.
  Arrival see(std::uint64_t seq) {
    if (seq != next_) [[unlikely]] {
      return see_out_of_turn(seq);
    }
    ++next_;
    return Arrival::next;
  }
  /// `seq` must not be below acked().
  Sent& add(std::uint64_t seq) {
    most_remembered_ = std::max(most_remembered_, static_cast<std::uint32_t>(remembered() + 1));
    return packets_.insert(seq);
  }
  /// Everything below `ack` was taken. It must be above acked().
  Taken advance(std::uint64_t ack);

  /// Null once it is forgotten.
  Sent* find(std::uint64_t seq) { return packets_.find(seq); }
  /// Null if everything seen was taken. Above acked() if the capture lacks the packet that is due.
  const Sent* oldest() const { return remembered() > 0 ? &packets_[taken_] : nullptr; }
  const Sent* newest() const { return remembered() > 0 ? &packets_.back() : nullptr; }
  /// Whether the packet that is due never showed up, though later ones did.
  bool hole_is_due() const { return acked_ >= origin_ && remembered() > 0 && oldest()->seq > acked_; }
  bool in_capture(std::uint64_t seq) const { return seq >= origin_; }
  std::uint64_t unseen_between(std::uint64_t from, std::uint64_t to) const;

  [[gnu::always_inline]] void prefetch(bool for_ack) const {
    packets_.prefetch_pair(for_ack ? taken_ : packets_.size() - 1);
  }
  std::uint64_t next() const { return next_; }
  std::uint64_t acked() const { return acked_; }
  std::uint64_t in_flight() const { return next_ - acked_; }
  std::size_t remembered() const { return packets_.size() - taken_; }
  std::size_t longest_taken() const { return longest_taken_; }

 private:
  Arrival see_out_of_turn(std::uint64_t seq);
  void skip_to(std::uint64_t seq);
  void note_unseen(std::uint64_t from, std::uint64_t to);

  std::uint64_t next_ = 0;
  std::uint64_t acked_ = 0;
  // The first `taken_` are acknowledged, and kept for a while because resends cross their ACKs.
  SequenceRing<Sent> packets_;
  std::uint32_t taken_ = 0;
  std::uint32_t most_remembered_ = 0;
  std::uint64_t origin_ = 0;
  Lazy<std::map<std::uint64_t, std::uint64_t>> unseen_;  // runs below next_: from, by their end
  std::uint16_t longest_taken_ = 0;
  bool started_ = false;
};

inline SendWindow::Taken SendWindow::advance(std::uint64_t ack) {
  Taken taken;
  std::uint64_t seen = 0;
  for (; taken_ < packets_.size() && packets_[taken_].seq < ack; ++taken_) {
    const Sent& sent = packets_[taken_];
    seen += sent.seq >= origin_ ? 1 : 0;
    taken.resends += sent.resends;
    taken.late += sent.late ? 1 : 0;
    taken.unanswered |= sent.seq + 1 < ack && is_operation(sent.type);
    longest_taken_ = std::max(longest_taken_, sent.length);
    taken.newest = sent.seq + 1 == ack ? &sent : nullptr;
  }
  taken.unseen = ack - std::clamp(origin_, acked_, ack) - seen;
  for (; taken_ > most_remembered_; --taken_) packets_.pop_front();
  acked_ = ack;
  if (ack > next_) skip_to(ack);
  return taken;
}

}  // namespace fabscope::rxd
