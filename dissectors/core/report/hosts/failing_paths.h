#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "dissectors/core/report/hosts/host_index.h"

namespace fabscope::hosts {

/// The pairs of hosts between which one kind of fault was seen, and the hosts that these point to.
class FailingPaths {
 public:
  enum class Kind : std::uint8_t { path, mtu, loss };

  static constexpr std::uint64_t kMinLost = 5;

  explicit FailingPaths(Kind kind) : kind_(kind) {}

  /// What `from` sends does not reach `to`. The first evidence for a pair is the one that is quoted.
  void add(HostId from, HostId to, std::string evidence, std::optional<Seconds> since = {});
  /// The same for a path that loses some. A host is blamed only if its paths have lost kMinLost between them.
  void add_lost(HostId from, HostId to, std::string evidence, std::uint64_t packets);
  /// The same kind of traffic does get from `from` to `to`.
  void add_working(HostId from, HostId to);
  bool contains(HostId one, HostId other) const { return paths_.contains(std::minmax(one, other)); }
  bool empty() const { return paths_.empty(); }

  /// The fewest hosts that explain every path, and both ends of a path that shares neither.
  std::vector<Culprit> culprits(const HostIndex& hosts) const;

 private:
  struct Path {
    HostId from;
    HostId to;
    std::string evidence;
    std::optional<Seconds> since;
    std::uint64_t lost = kMinLost;
  };
  using Paths = std::vector<const Path*>;

  bool works(HostId host) const { return senders_.contains(host) || receivers_.contains(host); }
  bool answers_nobody(HostId host, const HostIndex& hosts) const;
  std::vector<HostId> suspect_ends(const Path& path) const;
  Culprit blame(HostId host, const Paths& paths, const HostIndex& hosts) const;

  Kind kind_;
  std::map<std::pair<HostId, HostId>, Path> paths_;
  std::unordered_set<HostId> senders_;  // of traffic that gets through
  std::unordered_set<HostId> receivers_;
};

}  // namespace fabscope::hosts
