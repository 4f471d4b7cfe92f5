#include "dissectors/mxlnd/peer_table.h"

#include <utility>

namespace fabscope::mxlnd {

PeerPair& PeerTable::add(const PeerKey& key, const Party& first, const Party& second) {
  return table_.insert(
      key, [](PeerPair& evicted) { evicted.retire(); }, state_, first, second);
}

PeerPair& PeerTable::of(Nid a, Nid b) {
  if (b < a) std::swap(a, b);
  const PeerKey key{a.bits, b.bits, 0};
  if (PeerPair* known = table_.find(key)) return *known;
  return add(key, a.party(), b.party());
}

PeerPair& PeerTable::unnamed(const Channel& channel) {
  return add({0, 0, ++unnamed_}, Party::of(channel.endpoint(0)), Party::of(channel.endpoint(1)));
}

}  // namespace fabscope::mxlnd
