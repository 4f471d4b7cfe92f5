#include "capture/align/capture_points.h"

#include <algorithm>
#include <queue>
#include <tuple>

#include <absl/container/flat_hash_set.h>

namespace fabscope::capture {
namespace {

// Makes a chain go round one-way traffic, whose error is unknown.
constexpr Duration kOneWayPenalty = 1s;

/// The skew of a clock that is `near` ahead of one that is itself `far` ahead, taken when it reads `at`.
Skew chained(const Skew& near, const Skew& far, Time at) {
  return {at - far.correct(near.correct(at)), near.drift + far.drift - near.drift * far.drift, at};
}

Skew reversed(const Skew& skew) {
  return {-skew.offset, -skew.drift / (1 - skew.drift), skew.at - skew.offset};
}

/// A host, and a file that was taken at its end.
using Placement = std::pair<Endpoint, std::size_t>;

/// A comparison of which it is known whether its forward packets pass the first file's capture point first.
using Oriented = std::pair<const Comparison*, bool>;

/// A file is a host's if no other file sees that host's packets sooner.
absl::flat_hash_set<Placement> place(absl::flat_hash_set<Placement> near,
                                     const std::vector<Oriented>& known) {
  const auto ends_of = [](const Oriented& oriented) {
    const auto& [comparison, forward_leaves_first] = oriented;
    const std::size_t lower_end = forward_leaves_first ? comparison->first : comparison->second;
    return std::tuple(comparison->hosts, lower_end, comparison->other_than(lower_end));
  };
  for (const Oriented& oriented : known) {
    const auto [hosts, lower_end, higher_end] = ends_of(oriented);
    near.insert({{hosts.lower, lower_end}, {hosts.higher, higher_end}});
  }
  for (const Oriented& oriented : known) {
    const auto [hosts, lower_end, higher_end] = ends_of(oriented);
    near.erase({hosts.lower, higher_end});
    near.erase({hosts.higher, lower_end});
  }
  return near;
}

}  // namespace

CapturePoints::CapturePoints(const std::vector<Survey>& surveys) : files_(surveys.size()) {
  std::vector<Comparison> comparisons = compare(surveys);
  for (const Comparison& comparison : comparisons) {
    if (!comparison.fit)
      files_[comparison.first].timing_disagrees = files_[comparison.second].timing_disagrees = true;
  }
  std::erase_if(comparisons, [](const Comparison& comparison) { return !comparison.fit; });
  chain_clocks(comparisons, surveys);
  for (const Survey& survey : surveys) {
    const Skew& skew = files_[spans_.size()].skew;
    const bool empty = survey.first > survey.last;
    spans_.emplace_back(empty ? survey.first : skew.correct(survey.first), skew.correct(survey.last));
  }
  place_hosts(comparisons, surveys);
}

/// Reaches each file by the chain of comparisons with the least error.
void CapturePoints::chain_clocks(const std::vector<Comparison>& comparisons,
                                 const std::vector<Survey>& surveys) {
  std::vector<std::vector<const Comparison*>> of_file(files_.size());
  for (const Comparison& comparison : comparisons) {
    of_file[comparison.first].push_back(&comparison);
    of_file[comparison.second].push_back(&comparison);
  }
  std::vector<bool> reached(files_.size());
  std::vector<Duration> least_cost(files_.size(), Duration::max());
  using Hop = std::tuple<Duration, std::size_t, const Comparison*>;
  std::priority_queue<Hop, std::vector<Hop>, std::greater<>> hops;
  const auto reach = [&](std::size_t file, Duration cost) {
    reached[file] = true;
    for (const Comparison* comparison : of_file[file]) {
      const std::size_t next = comparison->other_than(file);
      const Duration total = cost + comparison->fit->error.value_or(kOneWayPenalty);
      if (!reached[next] && total <= least_cost[next])
        hops.emplace(least_cost[next] = total, next, comparison);
    }
  };

  for (std::size_t root = 0; root < files_.size(); ++root) {
    if (reached[root]) continue;
    files_[root].group = files_[root].via = root;
    files_[root].error = 0ns;
    for (reach(root, 0ns); !hops.empty();) {
      const auto [cost, index, comparison] = hops.top();
      hops.pop();
      if (reached[index]) continue;
      const ClockFit& fit = *comparison->fit;
      Alignment::File& file = files_[index];
      file.group = root;
      file.via = comparison->other_than(index);
      const Alignment::File& via = files_[file.via];
      const Skew step = index == comparison->second ? fit.skew : reversed(fit.skew);
      file.skew = chained(step, via.skew, surveys[index].first);
      if (via.error && fit.error) file.error = *via.error + *fit.error;
      reach(index, cost);
    }
  }
}

void CapturePoints::place_hosts(const std::vector<Comparison>& comparisons,
                                const std::vector<Survey>& surveys) {
  absl::flat_hash_set<Placement> local;
  absl::flat_hash_set<Endpoint> senders;
  for (std::size_t file = 0; file < surveys.size(); ++file) {
    for (const Survey::Direction& direction : surveys[file].directions) {
      senders.insert(direction.src);
      // What both arrives and leaves is only forwarded.
      if (direction.leaves != direction.arrives)
        local.emplace(direction.leaves ? direction.src : direction.dst, file);
    }
  }
  std::vector<Oriented> known;
  for (const Comparison& comparison : comparisons) {
    if (const auto forward = comparison.fit->forward_leaves_first) known.emplace_back(&comparison, *forward);
  }
  // One-way traffic cannot say which end is which, unless one end is known already.
  auto placed = place(local, known);
  for (const Comparison& comparison : comparisons) {
    if (comparison.fit->error) continue;
    const auto& [first, second, hosts, fit] = comparison;
    const bool forward = placed.contains({hosts.lower, first}) || placed.contains({hosts.higher, second});
    const bool backward = placed.contains({hosts.lower, second}) || placed.contains({hosts.higher, first});
    if (forward != backward) known.emplace_back(&comparison, forward);
  }
  placed = place(local, known);

  std::vector<Placement> sorted(placed.begin(), placed.end());
  std::ranges::sort(sorted, {}, [this](const Placement& one) {
    return std::tuple(one.first, spans_[one.second], one.second);
  });
  for (const auto& [host, file] : sorted) {
    if (host.family == Family::mac && host.low == 0) continue;
    std::vector<Recording>& recordings = recordings_[host];
    recordings.push_back(
        {file, std::max(end_of(file), recordings.empty() ? Time() : recordings.back().latest_end)});
    // Whoever never sends may be a broadcast address: its packets are followed, but it names no file.
    if (!senders.contains(host)) continue;
    ends_by_host_[files_[file].hosts.emplace_back(host.host_text())] = recordings.back().latest_end;
  }
}

std::vector<Skew> CapturePoints::skews() const {
  std::vector<Skew> skews;
  skews.reserve(files_.size());
  for (const Alignment::File& file : files_) skews.push_back(file.skew);
  return skews;
}

Time CapturePoints::end_at(const std::string& host) const {
  const auto found = ends_by_host_.find(host);
  return found == ends_by_host_.end() ? Time() : found->second;
}

bool CapturePoints::watched(const Endpoint& endpoint, std::size_t group) const {
  const auto found = recordings_.find(endpoint.with_port(0));
  return found != recordings_.end() &&
         std::ranges::any_of(found->second, [&](Recording one) { return files_[one.file].group == group; });
}

std::optional<std::size_t> CapturePoints::file_at(const Endpoint& endpoint, std::size_t group, Time from,
                                                  Time to) const {
  const auto found = recordings_.find(endpoint.with_port(0));
  if (found == recordings_.end()) return std::nullopt;
  const std::vector<Recording>& recordings = found->second;
  std::optional<std::size_t> first;
  auto begun =
      std::ranges::partition_point(recordings, [&](auto one) { return spans_[one.file].first <= from; });
  while (begun != recordings.begin() && (--begun)->latest_end >= to) {
    const std::size_t file = begun->file;
    if (files_[file].group == group && to <= end_of(file)) first = std::min(file, first.value_or(file));
  }
  return first;
}

}  // namespace fabscope::capture
