#pragma once

#include <algorithm>
#include <memory>
#include <tuple>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "dissectors/core/base/time.h"

namespace fabscope {

/// How much would be lost with an entry. The least is evicted first; a hung job is a silent one, so an open
/// wait outranks recent traffic.
struct EvictionRank {
  enum class Tier : std::uint8_t { unconfirmed, closed, live, waiting };

  Tier tier;
  Time last_seen;

  auto operator<=>(const EvictionRank&) const = default;
};

/// A capped table of per-flow state, which stays at one address. `State` has `EvictionRank eviction_rank()
/// const`.
template <typename Key, typename State>
class FlowTable {
 public:
  explicit FlowTable(std::size_t cap) : cap_(cap) {}

  [[gnu::always_inline]] State* find(const Key& key) {
    return recent_ != nullptr && recent_key_ == key ? recent_ : look_up(key);
  }

  /// Begins to fetch what find() will read.
  void prefetch(const Key& key) const { entries_.prefetch(key); }

  /// The key must be new. Call evict() first if the table is full().
  template <typename... Args>
  State& emplace(const Key& key, Args&&... args) {
    return adopt(key, std::make_unique<State>(std::forward<Args>(args)...));
  }
  State& adopt(const Key& key, std::unique_ptr<State> state) {
    Entry& entry = entries_[key];
    entry = {std::move(state), ++serial_};
    recent_key_ = key;
    return *(recent_ = entry.state.get());
  }

  std::unique_ptr<State> take(const Key& key) {
    recent_ = nullptr;
    auto node = entries_.extract(key);
    return node ? std::move(node.mapped().state) : nullptr;
  }

  /// Removes the least worthy eighth, so that a flood of new flows costs constant time each.
  template <typename OnEvict>
  void evict(OnEvict on_evict) {
    std::vector<std::tuple<EvictionRank, std::uint64_t, const Key*>> ranked;
    ranked.reserve(entries_.size());
    for (const auto& [key, entry] : entries_)
      ranked.emplace_back(entry.state->eviction_rank(), entry.serial, &key);
    const auto end = ranked.begin() + static_cast<std::ptrdiff_t>((ranked.size() + 7) / 8);
    std::nth_element(ranked.begin(), end, ranked.end());
    std::sort(ranked.begin(), end);
    for (auto victim = ranked.begin(); victim != end; ++victim) on_evict(*take(Key(*std::get<2>(*victim))));
  }

  /// Oldest first, never in hash order.
  std::vector<State*> in_order() const {
    std::vector<std::pair<std::uint64_t, State*>> numbered;
    numbered.reserve(entries_.size());
    for (const auto& [key, entry] : entries_) numbered.emplace_back(entry.serial, entry.state.get());
    std::sort(numbered.begin(), numbered.end());
    std::vector<State*> states;
    states.reserve(numbered.size());
    for (const auto& [serial, state] : numbered) states.push_back(state);
    return states;
  }

  bool full() const { return entries_.size() >= cap_; }
  std::size_t size() const { return entries_.size(); }

 private:
  struct Entry {
    std::unique_ptr<State> state;
    std::uint64_t serial = 0;
  };

  State* look_up(const Key& key) {
    const auto found = entries_.find(key);
    if (found == entries_.end()) return nullptr;
    recent_key_ = key;
    return recent_ = found->second.state.get();
  }

  // Packets come in trains, so the last answer is usually the next one.
  State* recent_ = nullptr;
  Key recent_key_{};
  absl::flat_hash_map<Key, Entry> entries_;
  std::size_t cap_;
  std::uint64_t serial_ = 0;
};

}  // namespace fabscope
