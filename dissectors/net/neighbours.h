#pragma once

#include "dissectors/core/track/flow_table.h"
#include "dissectors/net/address_resolution.h"
#include "dissectors/net/findings.h"

namespace fabscope::net {

/// Finds addresses that do not answer ARP or neighbour discovery.
///
/// The answer is unicast, so a capture may hold the request alone. The proof is therefore the repeat: a host
/// that was answered would not ask again a second later. Linux asks three times for one packet, as it does
/// for each address of a scan, so it takes two such rounds.
class Neighbours {
 public:
  Neighbours(Publisher& out, const Config& config)
      : out_(out), config_(config), lookups_(out, limit.neighbours) {}

  /// `overheard`: the asker is a bystander, of whose traffic the capture holds only broadcasts.
  void on_request(const AddressResolution& request, PacketRef packet, bool overheard);
  void on_answer(const AddressResolution& answer);

 private:
  struct Lookup {
    PacketRef first;
    Time last;
    Duration longest_gap{};
    std::uint32_t requests = 0;
    std::uint32_t quick_repeats = 0;
    WaitId wait = 0;
    Severity severity = Severity::note;
    std::unique_ptr<Timer> expiry = {};  ///< only with a wait

    Time lapse() const;
    EvictionRank eviction_rank() const;
  };

  Publisher& out_;
  Config config_;
  FlowTable<EndpointPair, Lookup> lookups_;  // by the asker, then the target
};

}  // namespace fabscope::net
