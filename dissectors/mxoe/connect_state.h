#pragma once

#include <optional>

#include "dissectors/mxoe/context.h"

namespace fabscope::mxoe {

/// Whether one side can reach the other: its CONNECT requests, and the NACKs for its packets.
class ConnectState {
 public:
  struct Request {
    PacketRef first;
    Time last;
    std::uint32_t session = 0;
    std::uint32_t key = 0;
    std::uint16_t expected = 0;
    std::uint8_t attempt = 0;
    std::uint32_t resends = 0;
    bool answered = false;
  };

  explicit ConnectState(DirectionContext& context);

  /// Returns whether it is a resend of the previous request.
  bool on_request(const Packet& request, PacketRef packet);
  /// Returns the request that it answers; null if that was not captured.
  const Request* on_reply(const Packet& reply, PacketRef packet);
  /// `job_ending` says that the normal end of a job would explain the NACK.
  void on_nack(const Packet& nack, PacketRef packet, bool job_ending);

  bool connecting() const { return request_ && !request_->answered; }
  void finish() { report_refusal(); }
  void end_wait() { context_.state.out.end_wait(wait_); }
  bool waiting() const { return wait_ != 0; }

 private:
  /// The first refused CONNECT since the last one that succeeded.
  struct Refusal {
    PacketRef since;
    Nack reason;
  };

  void on_timer(Time now);
  /// The peer was late and not dead, even if this side had stopped resending.
  void on_answered();
  void report_refusal();
  void raise_not_running(Nack reason, PacketRef packet, Severity severity);

  DirectionContext& context_;
  std::optional<Request> request_;
  std::optional<Refusal> refusal_;
  std::uint32_t refusals_ = 0;
  WaitId wait_ = 0;
  Timer timer_;
};

}  // namespace fabscope::mxoe
