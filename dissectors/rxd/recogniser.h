#pragma once

#include <array>
#include <memory>
#include <vector>

#include "dissectors/core/base/byte_writer.h"
#include "dissectors/core/model/transport.h"
#include "dissectors/core/track/flow_table.h"
#include "dissectors/core/track/publisher.h"
#include "dissectors/rxd/wire.h"

namespace fabscope::rxd {

/// Decides whether two endpoints speak RXD. One packet that fits the format proves little, since zero-heavy
/// data can; so datagrams are held until they behave like RXD too, and then given back to be tracked.
class Recogniser {
 public:
  struct Held {
    Datagram datagram;  ///< its spans point into the members below
    Buffer bytes;
    std::vector<Extent> extents;
  };

  /// What one direction has shown so far.
  struct Behaviour {
    /// The fields of a packet that the next one is compared with.
    struct Header {
      std::uint64_t seq = 0;
      std::uint32_t peer = 0;
      std::uint32_t window = 0;
      std::uint8_t version = 0;
      Type type = Type::msg;
      std::uint8_t legacy_type = 0;
    };

    std::optional<Header> last;
    Time last_time;
    Duration last_gap{};
    std::optional<std::uint32_t> rts_id;
    std::optional<std::uint64_t> lowest_seq;
    std::uint64_t highest_seq = 0;
    int regular_steps = 0;
    int legacy_packets = 0;
  };

  struct Candidate {
    std::vector<Held> held;
    std::size_t held_bytes = 0;
    std::array<Behaviour, 2> directions;
    Time last_seen;
    bool legacy = false;

    EvictionRank eviction_rank() const { return {EvictionRank::Tier::unconfirmed, last_seen}; }
  };

  explicit Recogniser(Publisher& out);

  /// The conversation's earlier datagrams, if this one confirms it.
  std::optional<Candidate> offer(const Datagram& datagram, const EndpointPair& key);

 private:
  Candidate& candidate_for(const EndpointPair& key);
  void hold(Candidate& candidate, const Datagram& datagram);

  Publisher& out_;
  FlowTable<EndpointPair, Candidate> candidates_;
  std::size_t held_bytes_ = 0;
};

}  // namespace fabscope::rxd
