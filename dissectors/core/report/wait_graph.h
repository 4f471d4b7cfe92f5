#pragma once

#include <span>
#include <string>
#include <vector>

#include "dissectors/core/report/job_hosts.h"

namespace fabscope {

/// Links each wait to the one that explains it, if any. A wait has at most one such link, so every line of
/// waits ends or comes round.
class WaitGraph {
 public:
  static constexpr std::size_t kNone = SIZE_MAX;
  /// A process or a host, numbered so that equal numbers mean the same one. A party whose host is unknown
  /// counts as a host of its own.
  using Identity = std::size_t;

  struct Node {
    const Wait* wait;
    Identity waiter;
    Identity holder;
    Identity waiter_host;
    Identity holder_host;
    Blame blame;  ///< its kind's, unless other hosts' captures tell better
    Relevance relevance;
    std::vector<Identity> suspects = {};  ///< the hosts of Wait::suspects

    std::size_t next = kNone;
    bool restates_next = false;  ///< `next` is the same trouble, better described
    std::size_t end = kNone;     ///< the last wait of its line, or the worst of the cycle that it runs into
    std::size_t depth = 0;       ///< how many waiters lie between it and `end`
    bool on_cycle = false;

    Weight weight() const { return wait->cause->traits.weight; }
    bool within_one_host() const { return waiter_host == holder_host; }
  };

  /// `chosen` are places in the summary's list of waits, worst first. Nodes are numbered as they are.
  WaitGraph(const Summary& summary, const JobHosts& jobs, std::span<const std::size_t> chosen);

  std::size_t size() const { return nodes_.size(); }
  const Node& operator[](std::size_t index) const { return nodes_[index]; }
  /// Empty for a host that is unknown.
  const std::string& host_name(Identity host) const { return names_[host]; }
  /// The waiters from `start` on, and then the last holder.
  std::vector<std::string> chain_from(std::size_t start) const;

 private:
  void identify(const Summary& summary, const JobHosts& jobs, std::span<const std::size_t> chosen);
  void link_between_same_hosts();
  void link_to_holders();
  void link_to_group_waits();
  void mark_cycles();
  void find_end(std::size_t index);

  std::vector<Node> nodes_;
  std::vector<std::string> names_;  // by Identity
};

}  // namespace fabscope
