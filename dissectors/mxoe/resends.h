#pragma once

#include <optional>

#include "dissectors/mxoe/site.h"

namespace fabscope::mxoe {

/// Works out why one direction resends. There is no selective acknowledgement, so everything behind a lost
/// packet is sent again too, and only the oldest number says anything.
class Resends {
 public:
  struct Resend {
    std::int64_t position;
    std::optional<PacketRef> original;  ///< empty if it was not seen
    Type type;
    std::size_t frame_length;          ///< of the message's longest frame
    std::optional<std::int64_t> hole;  ///< an earlier position of which the capture has seen nothing
  };

  explicit Resends(Site& site);

  /// Of a number that no acknowledgement has covered.
  void on_resend(const Resend& resend);
  /// Of a number that was acknowledged at `ack`, or that the receiver tried to acknowledge without a session.
  void on_needless_resend(std::int64_t position, PacketRef ack, bool without_session);
  void on_hole_filled(std::int64_t position, PacketRef shown_by, std::int64_t end);
  /// The acknowledgement advanced. `after_lost_acks` says that LIBACKs before it went missing.
  void on_progress(std::int64_t acked, std::int64_t end, bool after_lost_acks) {
    if (stuck_ && acked > stuck_->what.position) [[unlikely]] {
      conclude(end, after_lost_acks);
    }
    if (dispute_) dispute_.reset();
  }
  /// The receiver's library sent something, so its process is running.
  void on_receiver_alive(Time now) { receiver_alive_ = now; }

  /// Open-MX forgets what it had received when a peer's first CONNECT request comes: one round is no loss.
  void excuse_next_round();
  /// The sender began at the number that the receiver named first, which then named `expected`.
  void dispute(std::uint16_t expected, PacketRef connect) { dispute_ = {expected, connect}; }
  bool disputes(std::uint16_t ack) const { return dispute_ && dispute_->expected == ack; }

  void forget();
  void finish();
  bool waiting() const { return wait_ != 0; }

 private:
  struct Stuck {
    Resend what;
    PacketRef since;
    Time last;
    std::uint32_t rounds = 0;
    bool receiver_was_alive = false;
  };
  struct Dispute {
    std::uint16_t expected;
    PacketRef connect;
  };

  void diagnose(bool final);
  void wait(const FindingKind& cause, const std::string& why);
  void conclude(std::int64_t end, bool after_lost_acks);
  void give_up();

  Site& site_;
  std::optional<Stuck> stuck_;
  std::optional<Dispute> dispute_;
  Time receiver_alive_;
  Time excused_until_;
  std::int64_t explained_until_ = INT64_MIN;  // what was in flight at the last loss is resent because of it
  WaitId wait_ = 0;
  Timer timer_;
};

}  // namespace fabscope::mxoe
