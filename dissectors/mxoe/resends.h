#pragma once

#include <optional>

#include "dissectors/mxoe/context.h"

namespace fabscope::mxoe {

/// Works out why one direction resends. There is no selective acknowledgement, so everything behind a lost
/// packet is sent again too, and only the oldest resent number shows the cause.
class Resends {
 public:
  struct Resend {
    std::int64_t position;
    std::optional<PacketRef> original;  ///< empty if it was not seen
    Type type;
    std::size_t frame_length;          ///< of the message's longest frame
    std::optional<std::int64_t> hole;  ///< an earlier position of which the capture has seen nothing
  };

  explicit Resends(DirectionContext& context);

  /// A resend of a number that is not acknowledged.
  void on_resend(const Resend& resend);
  /// A resend of a number that `ack` acknowledged. `without_session` says that the sender had to drop `ack`.
  void on_needless_resend(std::int64_t position, PacketRef ack, bool without_session);
  void on_hole_filled(std::int64_t position, PacketRef shown_by, std::int64_t end);
  /// The acknowledgement advanced. `after_lost_acks` says that LIBACKs before it went missing.
  void on_progress(std::int64_t acked, std::int64_t end, bool after_lost_acks) {
    if (oldest_ && acked > oldest_->resend.position) [[unlikely]] {
      on_recovered(end, after_lost_acks);
    }
    if (start_mismatch_) start_mismatch_.reset();
  }
  /// The receiver's library sent something, so its process is running.
  void on_receiver_alive(Time now) { receiver_alive_ = now; }

  /// Open-MX forgets what it had received when a peer's first CONNECT request comes: one round is no loss.
  void expect_resend_round();
  /// The receiver announced two starting numbers. The sender uses the first, and the receiver `expected`.
  void on_start_mismatch(std::uint16_t expected, PacketRef shown_by) {
    start_mismatch_ = {expected, shown_by};
  }
  bool is_mismatched_start(std::uint16_t ack) const {
    return start_mismatch_ && start_mismatch_->expected == ack;
  }

  void forget();
  void finish();
  bool waiting() const { return wait_ != 0; }

 private:
  struct OldestResend {
    Resend resend;
    PacketRef since;
    Time last;
    std::uint32_t rounds = 0;
    bool receiver_was_alive = false;
    const FindingKind* cause = nullptr;  // of the wait
  };
  struct StartMismatch {
    std::uint16_t expected;
    PacketRef shown_by;
  };

  void diagnose(bool final);
  void wait(const FindingKind& cause, const std::string& why, std::string advice = {});
  /// The acknowledgement came, so the receiver is alive and the frame can reach it.
  void end_wait_as_recovered();
  void on_recovered(std::int64_t end, bool after_lost_acks);
  void end_episode();

  DirectionContext& context_;
  std::optional<OldestResend> oldest_;
  std::optional<StartMismatch> start_mismatch_;
  Time receiver_alive_;
  Time resends_expected_until_;
  std::int64_t recovery_end_ = INT64_MIN;  // resends below this position follow from the last loss
  bool has_stalled_ = false;               // a wait has ended as receiver_stalled
  WaitId wait_ = 0;
  Timer timer_;
};

}  // namespace fabscope::mxoe
