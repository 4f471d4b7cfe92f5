#pragma once

#include <optional>

#include "dissectors/mxoe/site.h"

namespace fabscope::mxoe {

/// How one side fares in reaching the other: its CONNECT requests, and the refusals that its packets draw.
class Caller {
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

  explicit Caller(Site& site);

  /// Whether it only repeats the request before.
  bool on_request(const Packet& request, PacketRef packet);
  /// The request that this answers, if it was seen.
  const Request* on_reply(const Packet& reply, PacketRef packet);
  /// `excusable` says that the end of a job explains the refusal.
  void on_nack(const Packet& nack, PacketRef packet, bool excusable);

  bool connecting() const { return request_ && !request_->answered; }
  void finish() { report_absence(); }
  void end_wait() { site_.shared.out.end_wait(wait_); }
  bool waiting() const { return wait_ != 0; }

 private:
  /// CONNECTs refused, with no success since.
  struct Absence {
    PacketRef since;
    Nack reason;
  };

  void on_timer(Time now);
  void report_absence();
  void raise_not_running(Nack reason, PacketRef packet, Severity severity);

  Site& site_;
  std::optional<Request> request_;
  std::optional<Absence> absence_;
  std::uint32_t refusals_ = 0;
  WaitId wait_ = 0;
  Timer timer_;
};

}  // namespace fabscope::mxoe
