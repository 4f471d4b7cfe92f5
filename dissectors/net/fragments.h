#pragma once

#include <optional>
#include <vector>

#include "dissectors/core/base/byte_writer.h"
#include "dissectors/core/track/flow_table.h"
#include "dissectors/core/track/publisher.h"

namespace fabscope::net {

struct Fragment {
  Endpoint src;
  Endpoint dst;
  std::uint32_t id = 0;
  std::uint8_t protocol = 0;
  std::size_t offset = 0;
  bool more = false;
  Payload data;
  Extents extents;
  PacketRef packet;
};

/// Reassembles IPv4 and IPv6 datagrams, from fragments in any order and cut by any snap length.
class Fragments {
 public:
  struct Whole {
    Payload data;
    Extents extents;
  };

  explicit Fragments(Publisher& out);

  /// The datagram, if this fragment completes it; valid until the next call.
  std::optional<Whole> add(const Fragment& fragment);
  void finish();
  std::uint64_t incomplete() const { return incomplete_; }

 private:
  struct Key {
    Endpoint src;
    Endpoint dst;
    std::uint64_t id_and_protocol = 0;

    bool operator==(const Key&) const = default;
    template <typename H>
    friend H AbslHashValue(H state, const Key& key) {
      return H::combine(std::move(state), key.src, key.dst, key.id_and_protocol);
    }
  };
  struct Piece {
    std::size_t offset;
    std::size_t length;
    std::size_t captured;
    Extent extent;
  };
  struct Partial {
    Key key;
    PacketRef first;
    std::optional<std::size_t> length;
    std::vector<Piece> pieces;  // by offset
    Buffer bytes;

    EvictionRank eviction_rank() const { return {EvictionRank::Tier::live, first.time}; }
  };

  Partial& partial_for(const Key& key, PacketRef packet);
  std::optional<Whole> join(const Partial& partial);
  void give_up(const Key& key);
  void note_incomplete(const Partial& partial);
  void expire(Time now);

  Publisher& out_;
  FlowTable<Key, Partial> partials_;
  Timer expiry_;
  Partial finished_;  // holds the last datagram, then lends its buffers to the next
  std::vector<Extent> extents_;
  std::uint64_t incomplete_ = 0;
};

}  // namespace fabscope::net
