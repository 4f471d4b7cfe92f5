#include "dissectors/core/report/roots.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "dissectors/core/model/protocol.h"
#include "dissectors/core/report/paths.h"
#include "dissectors/core/report/wait_graph.h"

namespace fabscope {
namespace {

using Identity = WaitGraph::Identity;
using Node = WaitGraph::Node;
using Shape = Root::Shape;

constexpr std::size_t kSeveralHosts = 3;

/// Waits that end their lines, and the place that they all point to.
struct Group {
  Shape shape;
  std::vector<Identity> hosts;
  std::vector<std::size_t> ends;
  std::size_t paths = 0;
};

/// Splits waits into sets that are connected by their hosts. Background traffic, and mismatches between two
/// ends, stay apart from a job's failing paths.
std::vector<std::vector<std::size_t>> connected_sets(const WaitGraph& graph,
                                                     std::span<const std::size_t> waits) {
  std::vector<std::size_t> parent(waits.size());
  std::iota(parent.begin(), parent.end(), 0);
  const auto find = [&](std::size_t at) {
    while (parent[at] != at) at = parent[at] = parent[parent[at]];
    return at;
  };
  std::map<std::tuple<Identity, bool, bool>, std::size_t> first_at;
  for (std::size_t at = 0; at < waits.size(); ++at) {
    const Node& node = graph[waits[at]];
    for (const Identity host : {node.waiter_host, node.holder_host}) {
      const auto slot =
          first_at.try_emplace({host, node.relevance == Relevance::job, node.blame == Blame::both}, at).first;
      const std::size_t a = find(at);
      const std::size_t b = find(slot->second);
      parent[std::max(a, b)] = std::min(a, b);
    }
  }
  std::vector<std::vector<std::size_t>> sets(waits.size());
  for (std::size_t at = 0; at < waits.size(); ++at) sets[find(at)].push_back(waits[at]);
  std::erase_if(sets, [](const auto& set) { return set.empty(); });
  return sets;
}

/// Silence alone points to the holder. But a holder that waits too is running, so then the paths are at
/// fault. Another process on its host shows that only if both waits are errors: ranks often compute at the
/// same time.
bool paths_fail(const WaitGraph& graph, std::span<const std::size_t> waits) {
  std::set<Identity> waiting;
  for (const std::size_t index : waits) {
    const Node& node = graph[index];
    if (node.blame != Blame::silence) return true;
    waiting.insert(node.waiter);
    if (node.wait->severity == Severity::error) waiting.insert(node.waiter_host);
  }
  return std::ranges::any_of(waits, [&](std::size_t index) {
    const Node& node = graph[index];
    return waiting.contains(node.holder) ||
           (node.wait->severity == Severity::error && waiting.contains(node.holder_host));
  });
}

class Grouping {
 public:
  explicit Grouping(const WaitGraph& graph) : graph_(graph) {
    std::vector<std::size_t> between_hosts;
    for (std::size_t index = 0; index < graph.size(); ++index) {
      const Node& node = graph[index];
      if (node.on_cycle) {
        add_to_cycle(index);
      } else if (node.end != index) {
        continue;
      } else if (!node.suspects.empty()) {
        add({Shape::holder, node.suspects, {index}});
      } else if (node.blame == Blame::receiver || node.blame == Blame::sender || node.within_one_host()) {
        add({Shape::holder, {node.blame == Blame::sender ? node.waiter_host : node.holder_host}, {index}});
      } else {
        between_hosts.push_back(index);
      }
    }
    for (const auto& set : connected_sets(graph, between_hosts))
      paths_fail(graph, set) ? add_paths(set) : add_silences(set);
  }

  std::vector<Group> take() && { return std::move(groups_); }

 private:
  /// Groups that point to the same hosts are one.
  void add(Group group) {
    std::ranges::sort(group.hosts);
    group.hosts.erase(std::unique(group.hosts.begin(), group.hosts.end()), group.hosts.end());
    const auto [slot, is_new] = by_hosts_.try_emplace(group.hosts, groups_.size());
    if (is_new) return groups_.push_back(std::move(group));
    Group& known = groups_[slot->second];
    known.ends.insert(known.ends.end(), group.ends.begin(), group.ends.end());
    if (group.shape == Shape::holder) return;
    known.shape = group.shape;
    known.paths = std::max(known.paths, group.paths);
  }

  void add_to_cycle(std::size_t index) {
    const auto [slot, is_new] = by_cycle_.try_emplace(graph_[index].end, groups_.size());
    if (is_new) groups_.push_back({Shape::cycle, {}, {}});
    groups_[slot->second].hosts.push_back(graph_[index].holder_host);
    groups_[slot->second].ends.push_back(index);
  }

  void add_paths(const std::vector<std::size_t>& waits) {
    std::vector<HostPair> pairs;
    pairs.reserve(waits.size());
    for (const std::size_t index : waits)
      pairs.emplace_back(graph_[index].waiter_host, graph_[index].holder_host);
    CommonPlace place = find_common_place(pairs);
    add({place.shape, std::move(place.hosts), waits, place.paths});
  }

  /// Seen from a host that has lost its link, many peers seem to have failed at once.
  void add_silences(const std::vector<std::size_t>& waits) {
    std::map<Identity, std::set<Identity>> waiters_of;
    for (const std::size_t index : waits)
      waiters_of[graph_[index].holder_host].insert(graph_[index].waiter_host);
    std::map<Identity, std::size_t> sole_waits;
    for (const auto& [holder, waiters] : waiters_of)
      sole_waits[*waiters.begin()] += waiters.size() == 1 ? 1 : 0;
    for (const std::size_t index : waits) {
      const Node& node = graph_[index];
      const bool fans_out =
          waiters_of[node.holder_host].size() == 1 && sole_waits[node.waiter_host] >= kSeveralHosts;
      add({fans_out ? Shape::fan_out : Shape::holder,
           {fans_out ? node.waiter_host : node.holder_host},
           {index}});
    }
  }

  const WaitGraph& graph_;
  std::vector<Group> groups_;
  std::map<std::vector<Identity>, std::size_t> by_hosts_;
  std::map<std::size_t, std::size_t> by_cycle_;
};

bool is_in(const Group& group, Identity host) { return std::ranges::binary_search(group.hosts, host); }

/// The wait that says most: it names the reason, is of the lowest layer, and is a wait for the group's place.
std::size_t choose_lead(const Group& group, const WaitGraph& graph) {
  return std::ranges::min(group.ends, {}, [&](std::size_t index) {
    const Node& node = graph[index];
    const bool elsewhere =
        !is_in(group, node.holder_host) && !is_in(group, node.waiter_host) && node.suspects.empty();
    return std::tuple(elsewhere, node.relevance != Relevance::job, -static_cast<int>(node.weight()),
                      node.wait->cause->protocol().layer, -static_cast<int>(node.wait->severity),
                      !is_in(group, node.holder_host), index);
  });
}

/// The party at the group's place, or its whole host if the waits point to several parties there.
Party party_of(const Group& group, std::size_t lead, const WaitGraph& graph) {
  const auto at_place = [&](const Node& node) -> const Party& {
    if (node.suspects.size() == 1) return node.wait->suspects.front();
    const bool is_waiter =
        node.suspects.empty() && (node.blame == Blame::sender || !is_in(group, node.holder_host));
    return is_waiter ? node.wait->waiter : node.wait->holder;
  };
  const Party& party = at_place(graph[lead]);
  if (party.host.empty() || group.shape == Shape::cycle || group.shape == Shape::path) return party;
  const bool one_party =
      group.shape == Shape::holder && std::ranges::all_of(group.ends, [&](std::size_t index) {
        return at_place(graph[index]).name == party.name;
      });
  return one_party ? party : Party{party.host, party.host, party.endpoint.with_port(0)};
}

/// `members` are all the nodes whose lines end in the group.
Root make_root(Group& group, const std::vector<std::size_t>& members, const WaitGraph& graph,
               std::span<const std::size_t> chosen) {
  std::ranges::sort(group.hosts);
  const std::size_t lead = choose_lead(group, graph);
  Root root{group.shape, party_of(group, lead, graph), {}, {}, chosen[lead], 0, group.paths, {}};
  std::set<std::string> names;
  for (const Identity host : group.hosts) {
    if (!graph.host_name(host).empty()) names.insert(graph.host_name(host));
  }
  root.hosts.assign(names.begin(), names.end());
  std::set<Identity> involved;
  for (const std::size_t index : members) {
    root.waits.push_back(chosen[index]);
    root.severity = std::max(root.severity, graph[index].wait->severity);
    involved.insert({graph[index].waiter_host, graph[index].holder_host});
  }
  root.other_hosts = static_cast<std::size_t>(std::ranges::count_if(involved, [&](Identity host) {
    return !graph.host_name(host).empty() &&
           graph.host_name(host) != (root.hosts.empty() ? "" : root.hosts.front());
  }));
  const std::size_t farthest =
      std::ranges::max(members, {}, [&](std::size_t index) { return graph[index].depth; });
  root.chain = graph.chain_from(group.shape == Shape::cycle || graph[farthest].depth == 0 ? lead : farthest);
  return root;
}

}  // namespace

Precedence precedence_of(const Root& root, const Summary& summary, const JobHosts& jobs) {
  const Wait& lead = summary.waits[root.lead];
  return {jobs.relevance(*lead.cause, lead.waiter, lead.holder), root.severity, !lead.ended,
          lead.cause->traits.weight};
}

std::vector<Root> find_roots(const Summary& summary, const JobHosts& jobs,
                             std::span<const std::size_t> chosen) {
  const WaitGraph graph(summary, jobs, chosen);
  std::vector<Group> groups = Grouping(graph).take();
  std::vector<std::size_t> group_of(graph.size());
  for (std::size_t group = 0; group < groups.size(); ++group) {
    for (const std::size_t end : groups[group].ends) group_of[end] = group;
  }
  std::vector<std::vector<std::size_t>> members(groups.size());
  for (std::size_t index = 0; index < graph.size(); ++index)
    members[group_of[graph[index].end]].push_back(index);

  std::vector<Root> roots;
  roots.reserve(groups.size());
  for (std::size_t group = 0; group < groups.size(); ++group)
    roots.push_back(make_root(groups[group], members[group], graph, chosen));
  std::ranges::sort(roots, std::greater(), [&](const Root& root) {
    return std::tuple(precedence_of(root, summary, jobs), root.waits.size(),
                      summary.waits[root.lead].cause->traits.weight, ~root.waits.front());
  });
  return roots;
}

std::vector<Root> find_open_roots(const Summary& summary, const JobHosts& jobs) {
  std::vector<std::size_t> open;
  for (std::size_t index = 0; index < summary.waits.size(); ++index) {
    if (!summary.waits[index].ended && summary.waits[index].severity > Severity::note) open.push_back(index);
  }
  return find_roots(summary, jobs, open);
}

}  // namespace fabscope
