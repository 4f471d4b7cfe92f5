#pragma once

#include "dissectors/core/model/transport.h"
#include "dissectors/rxd/losses.h"
#include "dissectors/rxd/transfers.h"

namespace fabscope::rxd {

/// Works out why one direction has stopped advancing, and publishes who waits for whom. A direction has one
/// only while something is amiss.
class Stalls {
 public:
  /// What the rest of the direction knows.
  struct View {
    const SendWindow& sent;
    const Transfers& transfers;
    const Losses& losses;
    bool sees_acks;
    bool refused;  ///< the window is 0
    PacketRef last_sent;
    Time last_heard;
    Time last_progress;
  };

  void on_atomic(const Packet& packet, PacketRef ref);
  void on_resend(const Packet& packet, std::size_t length, const SendWindow& sent, Time time);
  /// A resend of a packet that was already acknowledged. `explained` if nearly every packet has such.
  void on_covered_resend(const DirectionContext& context, const Sent& original, bool explained,
                         PacketRef ref);
  void on_repeated_ack() { answered_since_resend_ = true; }
  void on_unreachable(const Unreachable& error);
  void on_restart(const DirectionContext& context, std::uint64_t expected, PacketRef ref);

  /// The receiver has taken more.
  void on_progress(const DirectionContext& context);
  void on_new_packet(const DirectionContext& context);

  /// Returns when to look again if nothing happens.
  std::optional<Time> review(const DirectionContext& context, const View& view, Time now);
  /// With no ACKs in view: whether the retry that was due has not come, so the packet was taken.
  bool retries_ceased(Time now) const;
  /// Whether it holds nothing that a new one would not.
  bool idle() const;
  bool blocked() const { return wait_ != 0; }
  bool waiting() const { return wait_ != 0 || sender_wait_ != 0 || ack_wait_ != 0; }
  bool restarted() const { return restarted_; }
  void end_waits(const DirectionContext& context);

 private:
  struct Cause {
    const FindingKind* kind;
    std::string reason;
    std::string detail;
    std::string advice = {};
    std::optional<Severity> severity = {};
    std::vector<Party> suspects = {};
  };

  /// The resends of the oldest packet, since the last progress.
  struct Retries {
    std::uint32_t count = 0;
    Time first;
    Time last;
    std::uint32_t shorter_copies = 0;  ///< of packets behind it
    Region region;
    std::optional<Unreachable::Reason> refusal;
    std::uint32_t mtu = 0;
  };
  struct Atomic {
    std::uint64_t seq = 0;
    std::uint64_t segments = 0;
    PacketId packet;
  };
  /// Resends of one packet after the ACK that covers it, each answered again.
  struct ResendsAfterAck {
    std::uint64_t seq = 0;
    std::uint32_t count = 0;
    Time last;
  };

  void clear(const DirectionContext& context);
  void withdraw_death(const DirectionContext& context);
  std::optional<Cause> declared_cause(const View& view, bool overdue) const;
  Cause silent_cause(const DirectionContext& context, const View& view) const;
  Cause answered_cause(const View& view) const;
  void review_sender(const DirectionContext& context, const View& view);

  WaitId sender_wait_ = 0;
  WaitId ack_wait_ = 0;
  bool troubled_ = false;
  bool answered_since_resend_ = false;
  bool restarted_ = false;
  bool presumed_dead_ = false;  // by silence alone
  WaitId wait_ = 0;
  Retries retries_;
  ResendsAfterAck after_ack_;
  Atomic overlong_atomic_;
  Atomic bad_fetch_;
};

}  // namespace fabscope::rxd
