#include "dissectors/core/report/hosts/failing_paths.h"

#include <algorithm>
#include <queue>

namespace fabscope::hosts {

void FailingPaths::add(HostId from, HostId to, std::string evidence, std::optional<Seconds> since) {
  if (from == to) return;
  Path& path =
      paths_.try_emplace(std::minmax(from, to), Path{from, to, std::move(evidence), since}).first->second;
  if (since && (!path.since || *since < *path.since)) path.since = since;
}

void FailingPaths::add_lost(HostId from, HostId to, std::string evidence, std::uint64_t packets) {
  if (from == to) return;
  Path& path =
      paths_.try_emplace(std::minmax(from, to), Path{from, to, std::move(evidence), {}, 0}).first->second;
  path.lost += std::min(packets, kMinLost);
}

void FailingPaths::add_working(HostId from, HostId to) {
  senders_.insert(from);
  receivers_.insert(to);
}

bool FailingPaths::answers_nobody(HostId host, const HostIndex& hosts) const {
  return kind_ == Kind::path && hosts.report(host) == nullptr && !works(host);
}

std::vector<HostId> FailingPaths::suspect_ends(const Path& path) const {
  const bool sender_works = senders_.contains(path.from);
  const bool receiver_works = receivers_.contains(path.to);
  if (sender_works == receiver_works) return {path.to, path.from};
  return {sender_works ? path.to : path.from};
}

Culprit FailingPaths::blame(HostId host, const Paths& paths, const HostIndex& hosts) const {
  Culprit culprit = hosts.culprit_at(host);
  std::vector<std::string> others;
  const Path* quoted = paths.front();
  for (const Path* path : paths) {
    others.push_back(hosts.label(path->from == host ? path->to : path->from));
    if (path->since && (!quoted->since || *path->since < *quoted->since)) quoted = path;
  }
  culprit.since = quoted->since;
  const std::string between = fmt::format("between {} and {}", culprit.label, hosts_text(others));
  std::string fault;
  if (answers_nobody(host, hosts)) {
    culprit.cause = "no_answer";
    fault = fmt::format("{} gave no report and does not answer {}", culprit.label, hosts_text(others));
    culprit.advice = "Check that host's power, console and link: it is dead or cut off.";
  } else if (kind_ == Kind::path) {
    culprit.cause = "path";
    fault = "packets do not get through " + between;
    culprit.advice = fmt::format("Check the firewall, routes, link and switch port of {}.", culprit.label);
  } else if (kind_ == Kind::mtu) {
    culprit.cause = "mtu";
    fault = "full-size packets do not get through " + between;
    culprit.advice = fmt::format("Give {}, its switch port and its peers the same MTU.", culprit.label);
  } else {
    culprit.cause = "loss";
    culprit.severity = Severity::warning;
    fault = "packets are lost " + between;
    culprit.advice =
        fmt::format("Check the error and drop counters of the adapter and switch port of {}, then its cable.",
                    culprit.label);
  }
  culprit.evidence = fmt::format("{} ({})", fault, quoted->evidence);
  return culprit;
}

std::vector<Culprit> FailingPaths::culprits(const HostIndex& hosts) const {
  std::map<HostId, Paths> by_host;
  for (const auto& entry : paths_) {
    for (const HostId end : {entry.second.from, entry.second.to}) by_host[end].push_back(&entry.second);
  }
  std::vector<Culprit> culprits;
  std::unordered_set<HostId> blamed;
  const auto unexplained = [&](HostId host) {
    Paths paths = by_host.at(host);
    std::erase_if(paths,
                  [&](const Path* path) { return blamed.contains(path->from) || blamed.contains(path->to); });
    return paths;
  };
  const auto accuse = [&](HostId host, const Paths& paths) {
    std::uint64_t lost = 0;
    for (const Path* path : paths) lost += path->lost;
    if (lost < kMinLost) return;
    culprits.push_back(blame(host, paths, hosts));
    blamed.insert(host);
  };

  // A host that reaches nobody at all is a poor witness against several others.
  const auto credible = [&](const Path* path) {
    return works(path->from) || by_host.at(path->from).size() == 1;
  };
  std::priority_queue<std::pair<std::size_t, HostId>> shared;
  for (const auto& [host, paths] : by_host) {
    if (answers_nobody(host, hosts) && std::ranges::any_of(paths, credible)) accuse(host, paths);
    shared.emplace(paths.size(), host);
  }
  while (!shared.empty() && shared.top().first > 1) {
    const auto [count, host] = shared.top();
    shared.pop();
    const Paths paths = unexplained(host);
    paths.size() == count ? accuse(host, paths) : static_cast<void>(shared.emplace(paths.size(), host));
  }
  for (const auto& entry : paths_) {
    const Path& path = entry.second;
    if (blamed.contains(path.from) || blamed.contains(path.to) || path.lost < kMinLost) continue;
    const std::vector<HostId> ends = suspect_ends(path);
    for (const HostId end : ends) {
      culprits.push_back(blame(end, {&path}, hosts));
      if (ends.size() > 1) culprits.back().advice += " The fault may as well be at the other end.";
    }
  }
  return culprits;
}

}  // namespace fabscope::hosts
