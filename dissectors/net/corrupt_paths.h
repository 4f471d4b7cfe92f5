#pragma once

#include "dissectors/core/track/flow_table.h"
#include "dissectors/net/checksum.h"
#include "dissectors/net/findings.h"

namespace fabscope::net {

/// Explains a wait by wrong checksums, when one flow between its hosts has them again and again.
class CorruptPaths {
 public:
  explicit CorruptPaths(Publisher& out) : out_(out), paths_(out, limit.corrupt_paths) {}

  /// For a packet between hosts that wait. `sender_trusted`: some checksum of its sender was right, so the
  /// wrong ones are not the mark of an offload that is unknown here, or of a capture that was rewritten.
  void on_checksum(const Datagram& datagram, Checksum checksum, bool sender_trusted);

 private:
  struct Path {
    Endpoint src;
    Endpoint dst;
    PacketRef first;
    Time last;
    std::uint32_t wrong = 0;  ///< in a row, from `src` to `dst`
    WaitId wait = 0;
    std::unique_ptr<Timer> review = {};  ///< only with a wait

    EvictionRank eviction_rank() const {
      return {wait != 0 ? EvictionRank::Tier::waiting : EvictionRank::Tier::idle, last};
    }
  };

  void publish(Path& path, Checksum checksum, bool sender_trusted);

  Publisher& out_;
  FlowTable<EndpointPair, Path> paths_;  // by host
};

}  // namespace fabscope::net
