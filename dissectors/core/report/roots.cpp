#include "dissectors/core/report/roots.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "dissectors/core/model/protocol.h"

namespace fabscope {
namespace {

constexpr std::size_t kNobody = SIZE_MAX;
constexpr std::size_t kSeveralHosts = 3;
// A wait is dated by its first unanswered packet, which may leave a little after the trouble began.
constexpr Duration kDatingError = 1s;

/// A process or a host, numbered so that equal numbers mean the same one.
using Identity = std::size_t;

/// Who is at the two ends of a wait.
struct Ends {
  Identity waiter;
  Identity holder;
  Identity waiter_host;
  Identity holder_host;

  bool within_one_host() const { return waiter_host == holder_host; }
};

/// A party whose host is unknown counts as a host of its own.
std::vector<Ends> identify(std::span<const Wait> waits, const HostMap& hosts) {
  std::map<std::tuple<std::string_view, std::uint64_t, std::string_view>, Identity> processes;
  std::map<std::string, Identity> machines;
  const auto next = [&] { return processes.size() + machines.size(); };
  const auto process = [&](const Wait& wait, const Party& party) {
    return processes.try_emplace({wait.cause->protocol().name, wait.job, party.name}, next()).first->second;
  };
  const auto host = [&](const Wait& wait, const Party& party) {
    std::string name = hosts.host_of(party);
    return name.empty() ? process(wait, party) : machines.try_emplace(std::move(name), next()).first->second;
  };
  std::vector<Ends> ends;
  for (const Wait& wait : waits) {
    ends.push_back({process(wait, wait.waiter), process(wait, wait.holder), host(wait, wait.waiter),
                    host(wait, wait.holder)});
  }
  return ends;
}

/// Each wait leads to at most one other, the worst of its holder's, so every path ends or comes round.
class WaitGraph {
 public:
  WaitGraph(std::span<const Wait> waits, const HostMap& hosts)
      : waits_(waits), ends_(identify(waits, hosts)), nodes_(waits.size()) {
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

  const Ends& ends(std::size_t index) const { return ends_[index]; }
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
    std::map<Identity, std::size_t> by_waiter;
    std::map<Identity, std::map<const Protocol*, std::size_t>> by_host_and_protocol;
    for (std::size_t index = 0; index < waits_.size(); ++index) {
      const Ends& ends = ends_[index];
      if (ends.waiter != ends.holder) by_waiter.try_emplace(ends.waiter, index);
      if (!ends.within_one_host())
        by_host_and_protocol[ends.waiter_host].try_emplace(&waits_[index].cause->protocol(), index);
    }
    for (std::size_t index = 0; index < waits_.size(); ++index) {
      const Ends& ends = ends_[index];
      std::size_t& next = nodes_[index].next;
      if (const auto same = by_waiter.find(ends.holder); same != by_waiter.end()) {
        next = same->second;
      } else if (!ends.within_one_host()) {
        for (const auto& [protocol, other] : by_host_and_protocol[ends.holder_host]) {
          if (protocol != &waits_[index].cause->protocol()) next = std::min(next, other);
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
  std::vector<Ends> ends_;
  std::vector<Node> nodes_;
};

Party whole_host(const Party& party) {
  return party.host.empty() ? party : Party{party.host, party.host, party.endpoint.with_port(0)};
}

std::size_t count_other_hosts(const Root& root, const WaitGraph& graph) {
  std::set<Identity> hosts;
  for (const std::size_t index : root.waits)
    hosts.insert({graph.ends(index).waiter_host, graph.ends(index).holder_host});
  return hosts.size() - 1;
}

std::vector<Root> group_by_end(std::span<const Wait> waits, const WaitGraph& graph) {
  std::vector<Root> roots;
  std::map<std::pair<std::size_t, Identity>, std::size_t> places;  // by cycle, or by holding host
  for (std::size_t index = 0; index < waits.size(); ++index) {
    const std::size_t end = graph.end_of(index);
    const Party& holder = waits[end].holder;
    const bool cycle = graph.on_cycle(end);
    const auto [place, is_new] =
        places.try_emplace({cycle ? end : kNobody, graph.ends(end).holder_host}, roots.size());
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
void recognise_cut_off(Root& root, std::span<const Wait> waits, const WaitGraph& graph) {
  const Ends& lead = graph.ends(root.lead);
  for (const Identity suspect : {lead.waiter_host, lead.holder_host}) {
    std::set<Identity> waited_for;
    for (const std::size_t index : root.waits) {
      if (graph.ends(index).waiter_host == suspect) waited_for.insert(graph.ends(index).holder_host);
    }
    if (waited_for.size() < kSeveralHosts) continue;
    root.shape = Root::Shape::cut_off;
    root.party = whole_host(suspect == lead.waiter_host ? waits[root.lead].waiter : waits[root.lead].holder);
    return;
  }
}

/// Seen from such a host alone, many peers seem to have failed at once.
void merge_fan_outs(std::vector<Root>& roots, std::span<const Wait> waits, const WaitGraph& graph) {
  std::map<Identity, std::vector<Root*>> by_only_waiter;
  for (Root& root : roots) {
    const Identity host = graph.ends(root.lead).waiter_host;
    const bool alone = std::ranges::all_of(
        root.waits, [&](std::size_t index) { return graph.ends(graph.end_of(index)).waiter_host == host; });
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

std::vector<Root> find_roots(std::span<const Wait> waits, const HostMap& hosts) {
  const auto counts = [](const Wait& wait) { return !wait.ended && wait.severity > Severity::note; };
  waits = {waits.begin(), std::ranges::find_if_not(waits, counts)};
  const WaitGraph graph(waits, hosts);
  std::vector<Root> roots = group_by_end(waits, graph);
  merge_fan_outs(roots, waits, graph);
  for (Root& root : roots) {
    if (root.shape == Root::Shape::cycle) recognise_cut_off(root, waits, graph);
    root.severity = waits[root.waits.front()].severity;
    root.other_hosts = count_other_hosts(root, graph);
  }
  std::ranges::stable_sort(roots, std::greater(),
                           [](const Root& root) { return std::pair(root.severity, root.waits.size()); });
  return roots;
}

}  // namespace fabscope
