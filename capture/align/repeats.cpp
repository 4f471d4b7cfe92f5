#include "capture/align/repeats.h"

#include <algorithm>
#include <tuple>

namespace fabscope::capture {
namespace {

constexpr Duration kPairedWithin = 5ms;  // jitter, and a minute's drift
constexpr std::size_t kMostRepeats = 64;
constexpr std::size_t kEarlyCopies = 3;  // one of these is in both files, unless all were lost

struct Pairing {
  Duration offset;
  std::size_t pairs;
  Duration jitter;  ///< the mean change in the offset from one pair to the next
};

Pairing try_offset(Repeats first, Repeats second, Duration offset) {
  const auto pairs = pair_repeats(first, second, offset);
  Duration changes{};
  for (std::size_t index = 1; index < pairs.size(); ++index) {
    changes += std::chrono::abs((pairs[index].second - pairs[index - 1].second) -
                                (pairs[index].first - pairs[index - 1].first));
  }
  return {offset, pairs.size(), changes / std::max<std::ptrdiff_t>(std::ssize(pairs) - 1, 1)};
}

}  // namespace

std::vector<std::pair<Time, Time>> pair_repeats(Repeats first, Repeats second, Duration offset) {
  std::vector<std::pair<Time, Time>> pairs;
  while (!first.empty() && !second.empty()) {
    const Duration later = second.front().time - offset - first.front().time;
    if (std::chrono::abs(later) <= kPairedWithin) pairs.emplace_back(first.front().time, second.front().time);
    if (later >= -kPairedWithin) first = first.subspan(1);
    if (later <= kPairedWithin) second = second.subspan(1);
  }
  return pairs;
}

std::optional<Duration> offset_of_repeats(Repeats first, Repeats second) {
  if (first.back().time < second.front().time || second.back().time < first.front().time) return std::nullopt;
  first = first.first(std::min(first.size(), kMostRepeats));
  second = second.first(std::min(second.size(), kMostRepeats));
  std::vector<Pairing> pairings;
  for (std::size_t a = 0; a < first.size(); ++a) {
    for (std::size_t b = 0; b < second.size() && std::min(a, b) < kEarlyCopies; ++b)
      pairings.push_back(try_offset(first, second, second[b].time - first[a].time));
  }

  // Captures mostly cover the same time, on clocks that nearly agree.
  Pairing best = std::ranges::min(pairings, {}, [](const Pairing& one) {
    return std::tuple(SIZE_MAX - one.pairs, std::chrono::abs(one.offset));
  });
  if (best.pairs < 2) return std::nullopt;
  // But a timer is less regular than a path, so a much closer fit is the true one.
  const std::size_t enough = std::max<std::size_t>(best.pairs / 2, 4);
  for (const Pairing& other : pairings) {
    if (other.pairs >= enough && 3 * other.jitter + 1us < best.jitter) best = other;
  }
  return best.offset;
}

}  // namespace fabscope::capture
