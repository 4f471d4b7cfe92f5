#include "capture/align/comparison.h"

#include <algorithm>
#include <functional>
#include <span>
#include <tuple>

#include "capture/align/repeats.h"

namespace fabscope::capture {
namespace {

constexpr std::size_t kFewestShared = 2;
constexpr std::size_t kMostShared = 4096;
// A packet in more files than this is a broadcast, and each of them is compared with the first alone.
constexpr std::size_t kLongestPath = 4;
// Less than this is chance: the resends of a job that hangs for hours come to reuse their IPv4 ids.
constexpr double kLeastSharedPart = 0.05;

/// One direction's samples in one file.
struct FileDirection {
  std::size_t file;
  const Survey::Direction* direction;
};

/// A sampled packet as one file holds it: nearly always once.
struct Copies {
  std::uint64_t identity;
  FileDirection in;
  Repeats samples;
};

/// A packet that two files hold.
struct Match {
  const Copies* first;
  const Copies* second;
  EndpointPair hosts;
  bool in_more_files;

  auto key() const { return std::tie(first->in.file, second->in.file, hosts.lower, hosts.higher); }
  bool forward() const { return first->in.direction->src == hosts.lower; }
  std::size_t pairs() const { return std::min(first->samples.size(), second->samples.size()); }
};

/// Gives `use` each run of items that have the same key.
template <typename T, typename Key, typename Use>
void for_each_run(const std::vector<T>& items, Key key, Use use) {
  for (auto run = items.begin(); run != items.end();) {
    const auto end = std::find_if(
        run, items.end(), [&](const T& item) { return std::invoke(key, item) != std::invoke(key, *run); });
    use(std::span(run, end));
    run = end;
  }
}

void match_copies(std::span<const Copies> all, std::vector<Match>& matches) {
  const std::size_t firsts = all.size() > kLongestPath ? 1 : all.size();
  for (std::size_t index = 0; index < firsts; ++index) {
    const Copies& first = all[index];
    const auto hosts = EndpointPair::of(first.in.direction->src, first.in.direction->dst);
    for (const Copies& second : all.subspan(index + 1)) {
      if (second.in.file != first.in.file) matches.push_back({&first, &second, hosts, all.size() > 2});
    }
  }
}

std::vector<SharedPacket> unique_packets(std::span<const Match> matches) {
  std::vector<SharedPacket> packets;
  packets.reserve(std::min(matches.size(), kMostShared));
  for (const Match& match : matches) {
    if (packets.size() < kMostShared && match.first->samples.size() == 1 && match.second->samples.size() == 1)
      packets.push_back({match.first->samples[0].time, match.second->samples[0].time, match.forward()});
  }
  return packets;
}

/// Pairs the copies of every packet, also of those that repeat, by an offset that is roughly known.
std::vector<SharedPacket> packets_at(std::span<const Match> matches, Duration offset) {
  std::vector<SharedPacket> packets;
  for (const Match& match : matches) {
    if (packets.size() >= kMostShared) break;
    for (const auto& [first, second] : pair_repeats(match.first->samples, match.second->samples, offset))
      packets.push_back({first, second, match.forward()});
  }
  return packets;
}

std::vector<SharedPacket> repeated_packets(std::span<const Match> matches) {
  const Match& most = *std::ranges::max_element(matches, {}, &Match::pairs);
  if (most.first->in.direction->for_others) return {};
  const auto offset = offset_of_repeats(most.first->samples, most.second->samples);
  return offset ? packets_at(matches, *offset) : std::vector<SharedPacket>();
}

/// Counts the samples of the matches' directions that fall in the time which both files cover.
void count_copies(std::span<const Match> matches, const std::vector<Survey>& surveys,
                  Comparison& comparison) {
  const auto overlap = [&](Time first_clock) {
    if (!comparison.fit) return true;
    constexpr Duration kEdge = 1ms;
    const Skew& skew = comparison.fit->skew;
    const Survey& first = surveys[comparison.first];
    const Survey& second = surveys[comparison.second];
    return first_clock >= std::max(first.first, skew.correct(second.first)) - kEdge &&
           first_clock <= std::min(first.last, skew.correct(second.last)) + kEdge;
  };
  for (const bool forward : {false, true}) {
    const auto match = std::ranges::find(matches, forward, &Match::forward);
    if (match == matches.end()) continue;
    for (const Survey::Sample& sample : match->first->in.direction->samples)
      comparison.copies_in_overlap.first += overlap(sample.time) ? 1U : 0U;
    const Skew skew = comparison.fit ? comparison.fit->skew : Skew();
    for (const Survey::Sample& sample : match->second->in.direction->samples)
      comparison.copies_in_overlap.second += overlap(skew.correct(sample.time)) ? 1U : 0U;
  }
}

std::optional<Comparison> compare_files(std::span<const Match> matches, const std::vector<Survey>& surveys) {
  const Match& any = matches.front();
  Comparison comparison{any.first->in.file, any.second->in.file, any.hosts, any.first->in.direction,
                        any.second->in.direction};
  std::vector<SharedPacket> packets = unique_packets(matches);
  comparison.by_repeats = packets.size() < kFewestShared;
  if (comparison.by_repeats) packets = repeated_packets(matches);
  if (packets.size() < kFewestShared) return std::nullopt;

  comparison.fit = fit_clock(std::move(packets));
  if (comparison.fit && comparison.by_repeats) {
    comparison.fit->error.reset();
  } else if (comparison.fit && !comparison.fit->error) {
    // The only packets that go the other way may all look alike, as answers to ARP do.
    const auto both_ways = fit_clock(packets_at(matches, comparison.fit->skew.offset));
    if (both_ways && both_ways->error) comparison.fit = both_ways;
  }
  for (const Match& match : matches) {
    comparison.shared += match.pairs();
    comparison.in_more_files |= match.in_more_files;
  }
  count_copies(matches, surveys, comparison);
  return comparison.shared_part() >= kLeastSharedPart ? std::optional(comparison) : std::nullopt;
}

void compare_directions(const std::vector<FileDirection>& directions, const std::vector<Survey>& surveys,
                        std::vector<Comparison>& comparisons) {
  std::vector<Copies> copies;
  for (const FileDirection& in : directions) {
    for_each_run(in.direction->samples, &Survey::Sample::identity, [&](Repeats samples) {
      copies.push_back({samples[0].identity, in, samples});
    });
  }
  std::ranges::sort(copies, {}, [](const Copies& one) { return std::pair(one.identity, one.in.file); });

  std::vector<Match> matches;
  for_each_run(copies, &Copies::identity, [&](std::span<const Copies> run) { match_copies(run, matches); });
  std::ranges::stable_sort(matches, {}, &Match::key);
  for_each_run(matches, &Match::key, [&](std::span<const Match> run) {
    if (const auto comparison = compare_files(run, surveys)) comparisons.push_back(*comparison);
  });
}

}  // namespace

double Comparison::shared_part() const {
  const std::size_t fewer = std::min(copies_in_overlap.first, copies_in_overlap.second);
  return static_cast<double>(shared) / static_cast<double>(std::max(fewer, shared));
}

std::vector<Comparison> compare(const std::vector<Survey>& surveys) {
  // One pair of hosts at a time, so that what is sorted is small. MAC addresses all go together, since a
  // cooked header lacks the destination's.
  using Key = std::pair<std::uint64_t, std::uint64_t>;
  std::vector<std::pair<Key, FileDirection>> by_hosts;
  for (std::size_t file = 0; file < surveys.size(); ++file) {
    for (const Survey::Direction& direction : surveys[file].directions) {
      const auto hosts = EndpointPair::of(direction.src, direction.dst);
      const auto key =
          direction.src.family == Family::mac ? Key() : Key(hosts.lower.fold(), hosts.higher.fold());
      by_hosts.push_back({key, {file, &direction}});
    }
  }
  using Entry = decltype(by_hosts)::value_type;
  std::ranges::sort(by_hosts, {}, &Entry::first);

  std::vector<Comparison> comparisons;
  std::vector<FileDirection> directions;
  for_each_run(by_hosts, &Entry::first, [&](std::span<const Entry> run) {
    directions.resize(run.size());
    std::ranges::transform(run, directions.begin(), &Entry::second);
    compare_directions(directions, surveys, comparisons);
  });
  return comparisons;
}

}  // namespace fabscope::capture
