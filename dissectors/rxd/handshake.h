#pragma once

#include <optional>

#include "dissectors/core/model/transport.h"
#include "dissectors/rxd/direction_context.h"
#include "dissectors/rxd/wire.h"

namespace fabscope::rxd {

/// One side's RTS, from the first until that side sends anything else.
class Handshake {
 public:
  /// Returns how many were sent before this one.
  std::uint32_t on_rts(const DirectionContext& context, const Packet& packet, const Datagram& datagram);
  void on_cts(const DirectionContext& context, const Packet& packet, PacketRef ref);
  void on_refusal() { refused_ = true; }

  /// When silence since the CTS will mean that the initiator has stopped polling.
  std::optional<Time> stall_due(const DirectionContext& context) const;
  void on_stall(const DirectionContext& context);

  PacketId first_rts() const { return first_.id; }
  bool waiting() const { return wait_ != 0; }
  void end_wait(const DirectionContext& context) { context.out().end_wait(wait_); }

 private:
  void review(const DirectionContext& context);

  std::uint32_t attempts_ = 0;
  std::uint32_t attempts_after_cts_ = 0;
  WaitId wait_ = 0;
  PacketRef first_;
  Time last_;
  Duration last_gap_{};
  PacketRef first_cts_;
  PacketRef last_cts_;
  std::optional<Endpoint> wrong_source_;
  std::uint8_t version_ = 0;
  std::uint8_t cts_version_ = 0;
  bool refused_ = false;
  bool is_ping_ = false;
};

}  // namespace fabscope::rxd
