#include "capture/align/comparison.h"

#include <algorithm>
#include <span>
#include <tuple>

namespace fabscope::capture {
namespace {

constexpr std::size_t kFewestShared = 2;
constexpr std::size_t kMostShared = 4096;
// A packet in more files than this is a broadcast, and each of them is compared with the first alone.
constexpr std::size_t kLongestPath = 4;

/// One direction's samples in one file.
struct FileDirection {
  std::size_t file;
  const Survey::Direction* direction;
};

/// A sampled packet as one file holds it.
struct Copy {
  std::uint64_t identity;
  Time time;
  FileDirection in;
};

/// Two copies of one packet.
struct Match {
  std::size_t first;
  std::size_t second;
  EndpointPair hosts;
  SharedPacket packet;

  auto key() const { return std::tie(first, second, hosts.lower, hosts.higher); }
};

/// Gives `use` each run of items that are `alike`.
template <typename T, typename Alike, typename Use>
void for_each_run(const std::vector<T>& items, Alike alike, Use use) {
  for (auto run = items.begin(); run != items.end();) {
    const auto end = std::find_if(run, items.end(), [&](const T& item) { return !alike(*run, item); });
    use(std::span(run, end));
    run = end;
  }
}

void match_copies(std::span<const Copy> copies, std::vector<Match>& matches) {
  const std::size_t firsts = copies.size() > kLongestPath ? 1 : copies.size();
  for (std::size_t index = 0; index < firsts; ++index) {
    const Copy& first = copies[index];
    const Survey::Direction& direction = *first.in.direction;
    const auto hosts = EndpointPair::of(direction.src, direction.dst);
    for (const Copy& second : copies.subspan(index + 1)) {
      if (second.in.file == first.in.file) continue;
      matches.push_back(
          {first.in.file, second.in.file, hosts, {first.time, second.time, direction.src == hosts.lower}});
    }
  }
}

void compare_directions(const std::vector<FileDirection>& directions, std::vector<Comparison>& comparisons) {
  std::vector<Copy> copies;
  for (const FileDirection& in : directions) {
    for (const Survey::Sample& sample : in.direction->samples)
      copies.push_back({sample.identity, sample.time, in});
  }
  std::ranges::sort(copies, {}, [](const Copy& copy) { return std::pair(copy.identity, copy.in.file); });

  std::vector<Match> matches;
  for_each_run(
      copies, [](const Copy& a, const Copy& b) { return a.identity == b.identity; },
      [&](std::span<const Copy> run) { match_copies(run, matches); });
  std::ranges::stable_sort(matches, {}, &Match::key);

  for_each_run(
      matches, [](const Match& a, const Match& b) { return a.key() == b.key(); },
      [&](std::span<const Match> run) {
        if (run.size() < kFewestShared) return;
        std::vector<SharedPacket> packets(std::min(run.size(), kMostShared));
        std::ranges::transform(run.first(packets.size()), packets.begin(), &Match::packet);
        comparisons.push_back({run[0].first, run[0].second, run[0].hosts, fit_clock(std::move(packets))});
      });
}

}  // namespace

std::vector<Comparison> compare(const std::vector<Survey>& surveys) {
  // One host's conversations at a time, so that what is sorted stays in the cache. MAC addresses all go
  // together, since a cooked header lacks the destination's.
  absl::flat_hash_map<Endpoint, std::size_t> places;
  std::vector<std::vector<FileDirection>> by_lower_host;
  for (std::size_t file = 0; file < surveys.size(); ++file) {
    for (const Survey::Direction& direction : surveys[file].directions) {
      const Endpoint lower =
          direction.src.family == Family::mac ? Endpoint() : std::min(direction.src, direction.dst);
      const auto [place, is_new] = places.try_emplace(lower, places.size());
      if (is_new) by_lower_host.emplace_back();
      by_lower_host[place->second].push_back({file, &direction});
    }
  }
  std::vector<Comparison> comparisons;
  for (const auto& directions : by_lower_host) compare_directions(directions, comparisons);
  return comparisons;
}

}  // namespace fabscope::capture
