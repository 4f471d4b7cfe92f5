#include "capture/align/capture_points.h"

#include <algorithm>
#include <climits>
#include <queue>
#include <tuple>

namespace fabscope::capture {
namespace {

/// A chain takes a worse kind of evidence only where no better one leads on.
int rank_of(const Comparison& comparison) {
  return comparison.by_repeats ? 2 : comparison.fit->error ? 0 : 1;
}

/// The skew of a clock that is `near` ahead of one that is itself `far` ahead, taken when it reads `at`.
Skew chained(const Skew& near, const Skew& far, Time at) {
  return {at - far.correct(near.correct(at)), near.drift + far.drift - near.drift * far.drift, at};
}

Skew reversed(const Skew& skew) {
  return {-skew.offset, -skew.drift / (1 - skew.drift), skew.at - skew.offset};
}

}  // namespace

CapturePoints::CapturePoints(std::vector<Comparison> comparisons, const std::vector<Survey>& surveys)
    : files_(surveys.size()) {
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
    files_[spans_.size() - 1].empty = empty;
  }
  add_recordings(place_hosts(comparisons, surveys));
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
  using Cost = std::pair<int, Duration>;  // the hop's rank, and the known part of the error so far
  std::vector<Cost> least_cost(files_.size(), {INT_MAX, {}});
  using Hop = std::tuple<Cost, std::size_t, const Comparison*>;
  std::priority_queue<Hop, std::vector<Hop>, std::greater<>> hops;
  const auto reach = [&](std::size_t file, Duration error) {
    reached[file] = true;
    for (const Comparison* comparison : of_file[file]) {
      const std::size_t next = comparison->other_than(file);
      const Cost total{rank_of(*comparison), error + comparison->fit->error.value_or(0ns)};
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
      reach(index, cost.second);
    }
  }
}

void CapturePoints::add_recordings(std::vector<Placement> placements) {
  std::ranges::sort(placements, {}, [this](const Placement& one) {
    return std::tuple(one.host, spans_[one.file], one.file);
  });
  for (const auto& [host, file, shown] : placements) {
    std::vector<Recording>& recordings = recordings_[host];
    recordings.push_back(
        {file, std::max(end_of(file), recordings.empty() ? Time() : recordings.back().latest_end)});
    ends_by_host_[host.host_text()] = recordings.back().latest_end;
    if (shown) files_[file].hosts.push_back(host.host_text());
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

std::optional<std::size_t> CapturePoints::other_group_at(const Endpoint& endpoint, std::size_t file) const {
  const auto found = recordings_.find(endpoint.with_port(0));
  if (found == recordings_.end() || files_[file].timing_disagrees) return std::nullopt;
  for (const Recording& recording : found->second) {
    const bool overlaps =
        spans_[recording.file].first < end_of(file) && spans_[file].first < end_of(recording.file);
    if (overlaps && !files_[recording.file].timing_disagrees) return files_[recording.file].group;
  }
  return std::nullopt;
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
