#include "capture/align/sites.h"

#include <algorithm>
#include <queue>
#include <tuple>

#include "capture/align/clock_fit.h"

namespace fabscope::capture {
namespace {

constexpr std::size_t kFewestShared = 2;
constexpr std::size_t kMostShared = 4096;
// A packet in more files than this is a broadcast, and each of them is compared with the first alone.
constexpr std::size_t kLongestPath = 4;
// Makes a chain go round one-way traffic, whose error is unknown.
constexpr Duration kOneWayPenalty = 1s;

struct Sighting {
  std::uint64_t identity;
  std::size_t file;
  Time time;
  const Survey::Direction* direction;
};

/// The skew of a clock that is `near` ahead of one that is itself `far` ahead, taken when it reads `at`.
Skew chained(const Skew& near, const Skew& far, Time at) {
  return {at - far.correct(near.correct(at)), near.drift + far.drift - near.drift * far.drift, at};
}

Skew reversed(const Skew& skew) {
  return {-skew.offset, -skew.drift / (1 - skew.drift), skew.at - skew.offset};
}

}  // namespace

/// What the traffic between two hosts says of two files. Forward is from `hosts.lower` to `hosts.higher`.
struct Sites::Link {
  std::size_t first;
  std::size_t second;
  EndpointPair hosts;
  ClockFit fit;
};

Sites::Sites(const std::vector<Survey>& surveys) : files_(surveys.size()) {
  const std::vector<Link> links = compare(surveys);
  chain_clocks(links, surveys);
  place_hosts(links, surveys);
  for (const Survey& survey : surveys) {
    const Alignment::File& file = files_[spans_.size()];
    const Skew& skew = file.skew;
    for (const std::string& host : file.hosts)
      ends_by_host_[host] = std::max(end_at(host), skew.correct(survey.last));
    const bool empty = survey.first > survey.last;
    spans_.emplace_back(empty ? survey.first : skew.correct(survey.first), skew.correct(survey.last));
  }
}

std::vector<Sites::Link> Sites::compare(const std::vector<Survey>& surveys) {
  std::vector<Sighting> all;
  for (std::size_t file = 0; file < surveys.size(); ++file) {
    for (const auto& [direction, samples] : surveys[file].samples) {
      for (const Survey::Sample& sample : samples)
        all.push_back({sample.identity, file, sample.time, &direction});
    }
  }
  std::ranges::sort(all, {}, [](const Sighting& seen) { return std::pair(seen.identity, seen.file); });

  std::map<std::tuple<std::size_t, std::size_t, Endpoint, Endpoint>, std::vector<SharedPacket>> shared;
  for (auto run = all.begin(); run != all.end();) {
    const auto end =
        std::find_if(run, all.end(), [&](auto other) { return other.identity != run->identity; });
    const auto last_first = static_cast<std::size_t>(end - run) > kLongestPath ? run + 1 : end;
    for (auto first = run; first != last_first; ++first) {
      const auto hosts = EndpointPair::of(first->direction->first, first->direction->second);
      for (auto second = first + 1; second != end; ++second) {
        if (second->file == first->file) continue;
        auto& packets = shared[{first->file, second->file, hosts.lower, hosts.higher}];
        if (packets.size() == kMostShared) continue;
        packets.push_back({first->time, second->time, first->direction->first == hosts.lower});
      }
    }
    run = end;
  }

  std::vector<Link> links;
  for (auto& [key, packets] : shared) {
    const auto& [first, second, lower, higher] = key;
    if (packets.size() < kFewestShared) continue;
    if (const auto fit = fit_clock(std::move(packets))) {
      links.push_back({first, second, {lower, higher}, *fit});
    } else {
      files_[first].timing_disagrees = files_[second].timing_disagrees = true;
    }
  }
  return links;
}

/// Reaches each file by the chain of links with the least error.
void Sites::chain_clocks(const std::vector<Link>& links, const std::vector<Survey>& surveys) {
  std::vector<std::vector<const Link*>> links_of(files_.size());
  for (const Link& link : links) {
    links_of[link.first].push_back(&link);
    links_of[link.second].push_back(&link);
  }
  std::vector<bool> reached(files_.size());
  using Hop = std::tuple<Duration, std::size_t, const Link*>;
  std::priority_queue<Hop, std::vector<Hop>, std::greater<>> hops;
  const auto reach = [&](std::size_t file, Duration cost) {
    reached[file] = true;
    for (const Link* link : links_of[file]) {
      hops.emplace(cost + link->fit.error.value_or(kOneWayPenalty), link->first + link->second - file, link);
    }
  };

  for (std::size_t root = 0; root < files_.size(); ++root) {
    if (reached[root]) continue;
    files_[root].group = files_[root].via = root;
    files_[root].error = 0ns;
    for (reach(root, 0ns); !hops.empty();) {
      const auto [cost, index, link] = hops.top();
      hops.pop();
      if (reached[index]) continue;
      Alignment::File& file = files_[index];
      file.group = root;
      file.via = link->first + link->second - index;
      const Alignment::File& via = files_[file.via];
      const Skew step = index == link->second ? link->fit.skew : reversed(link->fit.skew);
      file.skew = chained(step, via.skew, surveys[index].first);
      if (via.error && link->fit.error) file.error = *via.error + *link->fit.error;
      reach(index, cost);
    }
  }
}

/// A file is a host's if no other file sees that host's packets sooner.
void Sites::place_hosts(const std::vector<Link>& links, const std::vector<Survey>& surveys) {
  std::set<std::pair<Endpoint, std::size_t>> near;
  std::set<std::pair<Endpoint, std::size_t>> far;
  const auto orient = [&](const Link& link, bool forward_leaves_first) {
    const auto [lower_end, higher_end] =
        forward_leaves_first ? std::pair(link.first, link.second) : std::pair(link.second, link.first);
    near.insert({{link.hosts.lower, lower_end}, {link.hosts.higher, higher_end}});
    far.insert({{link.hosts.lower, higher_end}, {link.hosts.higher, lower_end}});
  };
  const auto at = [&](const Endpoint& host, std::size_t file) {
    return near.contains({host, file}) && !far.contains({host, file});
  };

  for (std::size_t file = 0; file < surveys.size(); ++file) {
    for (const Endpoint& host : surveys[file].local_hosts) near.emplace(host, file);
  }
  for (const Link& link : links) {
    if (link.fit.forward_leaves_first) orient(link, *link.fit.forward_leaves_first);
  }
  // One-way traffic cannot say which end is which, unless one end is known already.
  std::vector<std::pair<const Link*, bool>> deduced;
  for (const Link& link : links) {
    const bool forward = at(link.hosts.lower, link.first) || at(link.hosts.higher, link.second);
    const bool backward = at(link.hosts.lower, link.second) || at(link.hosts.higher, link.first);
    if (!link.fit.error && forward != backward) deduced.emplace_back(&link, forward);
  }
  for (const auto& [link, forward] : deduced) orient(*link, forward);

  // Whoever never sends may be a broadcast address: its packets are followed, but it names no file.
  std::set<Endpoint> senders;
  for (const Survey& survey : surveys) {
    for (const auto& [direction, samples] : survey.samples) senders.insert(direction.first);
  }
  for (const auto& [host, file] : near) {
    if (!at(host, file) || (host.family == Family::mac && host.low == 0)) continue;
    files_of_host_[host].push_back(file);
    if (senders.contains(host)) files_[file].hosts.push_back(host.host_text());
  }
}

std::vector<Skew> Sites::skews() const {
  std::vector<Skew> skews;
  skews.reserve(files_.size());
  for (const Alignment::File& file : files_) skews.push_back(file.skew);
  return skews;
}

Time Sites::end_at(const std::string& host) const {
  const auto found = ends_by_host_.find(host);
  return found == ends_by_host_.end() ? Time() : found->second;
}

bool Sites::watched(const Endpoint& endpoint, std::size_t group) const {
  return file_at(endpoint, group, Time::max(), Time::min()).has_value();
}

std::optional<std::size_t> Sites::file_at(const Endpoint& endpoint, std::size_t group, Time from,
                                          Time to) const {
  const auto found = files_of_host_.find(endpoint.with_port(0));
  if (found == files_of_host_.end()) return std::nullopt;
  for (const std::size_t file : found->second) {
    if (files_[file].group == group && spans_[file].first <= from && to <= spans_[file].second) return file;
  }
  return std::nullopt;
}

}  // namespace fabscope::capture
