#pragma once

#include <array>
#include <optional>

#include "dissectors/core/track/credit_ledger.h"
#include "dissectors/mxlnd/transfers.h"

namespace fabscope::mxlnd {

const CreditRules& credit_rules();

/// Keeps the ledger of two peers, and says when one is starved. A sender's queue is not on the wire, so that
/// is inferred: it is at its floor, MX has acknowledged everything, and the NOOP that is due does not come.
class Credits {
 public:
  Credits(Site& site, const std::array<Transfers, 2>& transfers);

  void open(std::uint32_t depth, std::uint16_t version);
  /// A connection whose handshake was not seen.
  void join(std::uint16_t version);
  /// Nobody waits any more, until the next message.
  void close();
  void miss(std::uint64_t count);

  void post(Side sender, const Packet& message, const mxoe::Delivery& delivery);
  /// Something changed that may let a starvation show.
  void watch(Side side) {
    if (suspect(side)) timer_.arm(site_.shared.out.now() + site_.shared.starvation);
  }
  /// Adds the sender's balance to the message's readings.
  void read(Side sender) const;

  bool waiting() const { return waits_[0] != 0 || waits_[1] != 0; }
  std::string status() const;
  Value::Object figures(Side side) const;

 private:
  /// Credits came back after a long hold, in a connection of unknown depth.
  struct Release {
    PacketRef since;
    Time time;
    std::int64_t held;
  };

  bool suspect(Side side) const {
    return ledger_.depth() ? ledger_.at_floor(side) : noop_mark_ && ledger_.held(side) > *noop_mark_;
  }
  /// Since when nothing but the peer's will has kept credits from `side`; empty if something else does.
  std::optional<Time> withheld_since(Side side) const;
  void learn_from_noop(Side sender, std::uint32_t returned);
  void review(Side side, Time now);
  void starve(Side side, std::int64_t held, PacketRef since, std::string_view sign);
  void note_small_depth(Side side);
  void note_breach(CreditLedger::Breach breach, Side sender, const Packet& message, PacketRef packet);

  Site& site_;
  const std::array<Transfers, 2>& transfers_;
  CreditLedger ledger_;
  std::uint16_t version_ = 0;
  std::optional<std::uint32_t> noop_mark_;  // a NOOP is due for this many credits, or for fewer
  std::optional<std::uint32_t> handshake_depth_;
  bool closed_ = false;
  std::array<std::optional<Release>, 2> releases_;
  std::array<WaitId, 2> waits_{};
  Timer timer_;
};

}  // namespace fabscope::mxlnd
