#pragma once

#include "dissectors/core/track/flow_table.h"
#include "dissectors/net/address_resolution.h"
#include "dissectors/net/findings.h"

namespace fabscope::net {

/// Judges addresses that send from two MAC addresses. A bond, a failover and a second router do that too, so
/// an alarm needs what one host would not do: refuse a port and go on using it, or answer a request twice.
class AddressConflicts {
 public:
  explicit AddressConflicts(Publisher& out) : out_(out), contests_(out, limit.contested) {}

  /// Every packet of an address once its MAC has changed. `earlier_mac` sent the one before.
  void on_packet(const Parsed& parsed, std::uint64_t earlier_mac);
  void on_claim(const AddressResolution& claim, PacketRef packet, std::uint64_t earlier_mac);
  /// Someone asks for `target`.
  void on_request(const Endpoint& target, PacketRef packet) { last_request_ = {target, packet.time, 0}; }
  /// Every answer, whether or not its address has changed.
  void on_answer(const AddressResolution& answer, PacketRef packet);

 private:
  struct Refusal {
    PacketRef packet;
    std::uint64_t mac = 0;
    std::uint32_t port = 0;
    Endpoint peer;
    bool of_connection = false;  ///< a reset of an established connection, which no restart explains
  };
  struct Contest {
    Time last;
    std::uint32_t changes = 0;
    std::uint64_t claimant = 0;  ///< the last MAC to claim the address by ARP or neighbour discovery
    bool noted = false;
    Refusal refusal;
    PacketRef first_contradiction;
    std::uint32_t contradictions = 0;
    Time last_contradiction;
    WaitId wait = 0;
    std::unique_ptr<Timer> expiry = {};  ///< only with a wait

    EvictionRank eviction_rank() const {
      return {wait != 0 ? EvictionRank::Tier::waiting : EvictionRank::Tier::idle, last};
    }
  };
  struct Request {
    Endpoint target;
    Time time;
    std::uint64_t answered_by = 0;
  };

  Contest& contest_for(const Endpoint& address, Time now);
  void on_contradiction(Contest& contest, const Parsed& use);

  Publisher& out_;
  FlowTable<Endpoint, Contest> contests_;
  Request last_request_;
};

}  // namespace fabscope::net
