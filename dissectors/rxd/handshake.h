#pragma once

#include <optional>

#include "dissectors/core/transport.h"
#include "dissectors/rxd/site.h"
#include "dissectors/rxd/wire.h"

namespace fabscope::rxd {

/// One side's RTS, from the first until that side sends anything else.
class Handshake {
 public:
  /// Returns how many were sent before this one.
  std::uint32_t on_rts(const Site& site, const Packet& packet, const Datagram& datagram);
  void on_cts(const Site& site, const Packet& packet, PacketRef ref);
  void on_refusal() { refused_ = true; }
  /// Whoever sends more than RTS and CTS holds the other's id.
  void complete(const Site& site) {
    site.out.end_wait(wait_);
    *this = {};
  }

  /// When silence since the CTS will mean that the initiator has stopped polling.
  std::optional<Time> stall_due(const Site& site) const;
  void on_stall(const Site& site);

  PacketId first_rts() const { return first_.id; }
  bool waiting() const { return wait_ != 0; }
  void end_wait(const Site& site) { site.out.end_wait(wait_); }

 private:
  void review(const Site& site);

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
  bool knock_ = false;
};

}  // namespace fabscope::rxd
