#pragma once

#include <cstdint>
#include <tuple>
#include <vector>

#include "dissectors/mxlnd/peer_pair.h"

namespace fabscope::mxlnd {

/// The lower NID, the higher NID and 0; or for peers whose NIDs are not known, a serial number in third
/// place.
using PeerKey = std::tuple<std::uint64_t, std::uint64_t, std::uint64_t>;

class PeerTable {
 public:
  explicit PeerTable(TrackerState& state) : state_(state) {}

  /// Side 0 is the lower NID.
  PeerPair& of(Nid a, Nid b);
  /// For a channel whose NIDs were not captured. It takes the channel's endpoints and sides.
  PeerPair& unnamed(const Channel& channel);
  std::vector<PeerPair*> in_order() const { return table_.in_order(); }

 private:
  PeerPair& add(const PeerKey& key, const Party& first, const Party& second);

  TrackerState& state_;
  FlowTable<PeerKey, PeerPair> table_{state_.out, limit.peer_pairs};
  std::uint64_t unnamed_ = 0;
};

}  // namespace fabscope::mxlnd
