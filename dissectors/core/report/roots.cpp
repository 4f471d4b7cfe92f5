#include "dissectors/core/report/roots.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

namespace fabscope {
namespace {

constexpr std::size_t kNobody = SIZE_MAX;
constexpr std::size_t kSeveralHosts = 3;
// A wait is dated by its first unanswered packet, which may leave a little after the trouble began.
constexpr Duration kDatingError = 1s;

std::string_view host_of(const Party& party) { return party.host.empty() ? party.name : party.host; }
std::string_view protocol_of(const Wait& wait) { return wait.cause->id.substr(0, wait.cause->id.find('.')); }
bool within_one_host(const Wait& wait) { return host_of(wait.waiter) == host_of(wait.holder); }

/// Each wait leads to at most one other, the worst of its holder's, so every path ends or comes round.
class WaitGraph {
 public:
  explicit WaitGraph(std::span<const Wait> waits) : waits_(waits), nodes_(waits.size()) {
    link();
    mark_cycles();
    // What began later cannot be the cause, except that a cycle has to close some time.
    for (std::size_t index = 0; index < nodes_.size(); ++index) {
      Node& node = nodes_[index];
      if (node.next == kNobody || nodes_[node.next].on_cycle) continue;
      if (waits_[node.next].since.time - waits_[index].since.time > kDatingError) node.next = kNobody;
    }
    for (std::size_t index = 0; index < nodes_.size(); ++index) find_end(index);
  }

  /// The last wait on the path, or the worst of the cycle that it runs into.
  std::size_t end_of(std::size_t index) const { return nodes_[index].end; }
  std::size_t depth_of(std::size_t index) const { return nodes_[index].depth; }
  bool on_cycle(std::size_t index) const { return nodes_[index].on_cycle; }

  std::vector<std::string> chain_from(std::size_t start) const {
    std::vector<std::string> names;
    for (std::size_t index = start;; index = nodes_[index].next) {
      names.push_back(waits_[index].waiter.name);
      const std::size_t next = nodes_[index].next;
      if (next == kNobody) names.push_back(waits_[index].holder.name);
      if (next == start) names.push_back(names.front());
      if (next == kNobody || next == start) return names;
    }
  }

 private:
  struct Node {
    std::size_t next = kNobody;
    std::size_t end = kNobody;
    std::size_t depth = 0;
    bool on_cycle = false;
  };

  /// Each protocol has its own names for a process, so between protocols a wait is followed by host.
  void link() {
    std::map<std::string_view, std::size_t> by_name;
    std::map<std::string_view, std::map<std::string_view, std::size_t>> by_host_and_protocol;
    for (std::size_t index = 0; index < waits_.size(); ++index) {
      const Wait& wait = waits_[index];
      if (wait.waiter.name != wait.holder.name) by_name.try_emplace(wait.waiter.name, index);
      if (!within_one_host(wait))
        by_host_and_protocol[host_of(wait.waiter)].try_emplace(protocol_of(wait), index);
    }
    for (std::size_t index = 0; index < waits_.size(); ++index) {
      const Wait& wait = waits_[index];
      std::size_t& next = nodes_[index].next;
      if (const auto same = by_name.find(wait.holder.name); same != by_name.end()) {
        next = same->second;
      } else if (!within_one_host(wait)) {
        for (const auto& [protocol, other] : by_host_and_protocol[host_of(wait.holder)]) {
          if (protocol != protocol_of(wait)) next = std::min(next, other);
        }
      }
    }
  }

  void mark_cycles() {
    std::vector<std::size_t> walk_of(nodes_.size(), kNobody);
    for (std::size_t start = 0; start < nodes_.size(); ++start) {
      std::size_t index = start;
      for (; index != kNobody && walk_of[index] == kNobody; index = nodes_[index].next)
        walk_of[index] = start;
      if (index == kNobody || walk_of[index] != start) continue;
      std::size_t worst = index;
      for (; !nodes_[index].on_cycle; index = nodes_[index].next) {
        nodes_[index].on_cycle = true;
        worst = std::min(worst, index);
      }
      for (; nodes_[index].end == kNobody; index = nodes_[index].next) nodes_[index].end = worst;
    }
  }

  void find_end(std::size_t index) {
    std::vector<std::size_t> path;
    for (; nodes_[index].end == kNobody && nodes_[index].next != kNobody; index = nodes_[index].next) {
      path.push_back(index);
    }
    if (nodes_[index].end == kNobody) nodes_[index].end = index;
    for (; !path.empty(); path.pop_back()) {
      Node& node = nodes_[path.back()];
      node.end = nodes_[node.next].end;
      node.depth = nodes_[node.next].depth + 1;
    }
  }

  std::span<const Wait> waits_;
  std::vector<Node> nodes_;
};

Party whole_host(const Party& party) { return {std::string(host_of(party)), std::string(host_of(party))}; }

std::size_t count_other_hosts(const Root& root, std::span<const Wait> waits, std::string_view host) {
  std::set<std::string_view> hosts;
  for (const std::size_t index : root.waits) {
    hosts.insert({host_of(waits[index].waiter), host_of(waits[index].holder)});
  }
  return hosts.size() - hosts.count(host);
}

std::vector<Root> group_by_end(std::span<const Wait> waits, const WaitGraph& graph) {
  std::vector<Root> roots;
  std::map<std::pair<std::size_t, std::string_view>, std::size_t> places;  // by cycle, or by holding host
  for (std::size_t index = 0; index < waits.size(); ++index) {
    const std::size_t end = graph.end_of(index);
    const Party& holder = waits[end].holder;
    const bool cycle = graph.on_cycle(end);
    const auto [place, is_new] = places.try_emplace({cycle ? end : kNobody, host_of(holder)}, roots.size());
    if (is_new) roots.push_back({cycle ? Root::Shape::cycle : Root::Shape::holder, holder, {}, end, 0, {}});
    Root& root = roots[place->second];
    root.waits.push_back(index);
    root.lead = std::min(root.lead, end);
    if (root.party.name != holder.name) root.party = whole_host(holder);
  }
  for (Root& root : roots) {
    const std::size_t farthest =
        std::ranges::max(root.waits, {}, [&](auto index) { return graph.depth_of(index); });
    root.chain = graph.chain_from(root.shape == Root::Shape::cycle ? root.lead : farthest);
  }
  return roots;
}

/// With both sides captured, a host that lost its link waits for everyone who waits for it.
void recognise_cut_off(Root& root, std::span<const Wait> waits) {
  for (const Party* suspect : {&waits[root.lead].waiter, &waits[root.lead].holder}) {
    std::set<std::string_view> waited_for;
    for (const std::size_t index : root.waits) {
      if (host_of(waits[index].waiter) == host_of(*suspect)) waited_for.insert(host_of(waits[index].holder));
    }
    if (waited_for.size() < kSeveralHosts) continue;
    root.shape = Root::Shape::cut_off;
    root.party = whole_host(*suspect);
    return;
  }
}

/// Seen from such a host alone, many peers seem to have failed at once.
void merge_fan_outs(std::vector<Root>& roots, std::span<const Wait> waits, const WaitGraph& graph) {
  std::map<std::string_view, std::vector<Root*>> by_only_waiter;
  for (Root& root : roots) {
    const std::string_view host = host_of(waits[root.lead].waiter);
    const bool alone = std::ranges::all_of(
        root.waits, [&](std::size_t index) { return host_of(waits[graph.end_of(index)].waiter) == host; });
    if (alone && root.shape == Root::Shape::holder) by_only_waiter[host].push_back(&root);
  }
  for (const auto& [host, parts] : by_only_waiter) {
    if (parts.size() < kSeveralHosts) continue;
    Root merged = *parts.front();
    merged.shape = Root::Shape::fan_out;
    merged.party = whole_host(waits[merged.lead].waiter);
    merged.waits.clear();
    for (Root* part : parts) {
      merged.waits.insert(merged.waits.end(), part->waits.begin(), part->waits.end());
      part->waits.clear();
    }
    std::ranges::sort(merged.waits);
    *parts.front() = std::move(merged);
  }
  std::erase_if(roots, [](const Root& root) { return root.waits.empty(); });
}

}  // namespace

std::vector<Root> find_roots(std::span<const Wait> waits) {
  const auto counts = [](const Wait& wait) { return !wait.ended && wait.severity > Severity::note; };
  waits = {waits.begin(), std::ranges::find_if_not(waits, counts)};
  const WaitGraph graph(waits);
  std::vector<Root> roots = group_by_end(waits, graph);
  merge_fan_outs(roots, waits, graph);
  for (Root& root : roots) {
    if (root.shape == Root::Shape::cycle) recognise_cut_off(root, waits);
    root.severity = waits[root.waits.front()].severity;
    root.other_hosts = count_other_hosts(root, waits, host_of(root.party));
  }
  std::ranges::stable_sort(roots, std::greater(),
                           [](const Root& root) { return std::pair(root.severity, root.waits.size()); });
  return roots;
}

}  // namespace fabscope
