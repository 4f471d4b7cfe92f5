#include "capture/align/clock_check.h"

#include <algorithm>
#include <numeric>

#include <absl/container/flat_hash_map.h>

#include "capture/files.h"

namespace fabscope::capture {
namespace {

// Clocks that are closer than this do no harm: the copies of a packet are still known as duplicates.
constexpr Duration kHarmlessOffset = 1ms;
constexpr std::size_t kFewestProving = 3;

/// Of two captures that overlap, one holds the first packets of the other. So it remembers the start of each
/// file, and looks for those packets among a sample of the rest.
class StartFinder {
 public:
  explicit StartFinder(std::size_t files)
      : start_frames_(std::clamp<std::size_t>((1 << 19) / files, 64, 1024)),
        agrees_(files),
        unsettled_(files) {}

  bool found() const { return found_; }
  /// Nothing more can be learnt once each file's clock is known to agree with another's.
  bool done() const { return found_ || unsettled_ == 0; }

  /// False if that was the whole file.
  bool remember_start(Source& source, std::size_t file) {
    for (std::size_t frames = 0; frames < start_frames_;) {
      const Batch batch = source.next();
      if (batch.step == Step::end) return false;
      for (const Frame& frame : batch.frames) look_at(frame, file, true);
      frames += batch.frames.size();
    }
    return true;
  }

  void search(std::span<const Frame> frames, std::size_t file) {
    constexpr int kBatchesAfterAMatch = 16;
    for (const Frame& frame : frames) {
      if (look_at(frame, file, false)) close_batches_ = kBatchesAfterAMatch;
      if (close_batches_ == 0) return;
    }
    close_batches_ = std::max(close_batches_ - 1, 0);
  }

 private:
  struct Seen {
    Time time;
    std::uint32_t file;
    bool repeats = false;
  };
  struct Streak {
    Duration offset = {};
    std::size_t packets = 0;
  };

  /// Whether the start of another file holds the frame.
  bool look_at(Frame frame, std::size_t file, bool remember) {
    frame.id = {file, frame.id.record()};
    const Transmission* seen = reader_.read(frame);
    if (seen == nullptr) return false;
    const auto known = starts_.find(seen->identity);
    if (known == starts_.end()) {
      if (remember) starts_.emplace(seen->identity, Seen{frame.time, static_cast<std::uint32_t>(file)});
      return false;
    }
    Seen& other = known->second;
    other.repeats |= other.file == file && other.time != frame.time;
    if (other.file == file || other.repeats) return false;
    note_offset(file, other.file, frame.time - other.time);
    return true;
  }

  void note_offset(std::size_t file, std::size_t other, Duration offset) {
    constexpr Duration kJitter = 10ms;
    Streak& streak = streaks_[{file, other}];
    if (std::chrono::abs(offset) <= kHarmlessOffset) {
      streak = {};
      for (const std::size_t one : {file, other}) {
        unsettled_ -= agrees_[one] ? 0U : 1U;
        agrees_[one] = true;
      }
      return;
    }
    streak = {offset, std::chrono::abs(offset - streak.offset) <= kJitter ? streak.packets + 1 : 1};
    found_ |= streak.packets >= kFewestProving;
  }

  std::size_t start_frames_;
  TransmissionReader reader_;
  absl::flat_hash_map<std::uint64_t, Seen> starts_;  // by identity
  absl::flat_hash_map<std::pair<std::size_t, std::size_t>, Streak> streaks_;
  std::vector<bool> agrees_;
  std::size_t unsettled_;
  int close_batches_ = 0;  // still to be looked at frame by frame
  bool found_ = false;
};

/// Numbers the stretches of time that the files cover without a gap to speak of, as rotated files do.
std::vector<std::size_t> stretch_of_each(const std::vector<Survey>& surveys) {
  std::vector<std::size_t> order(surveys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t file) { return surveys[file].first; });
  std::vector<std::size_t> stretches(surveys.size());
  std::size_t stretch = 0;
  Time reach;
  for (const std::size_t file : order) {
    const Survey& survey = surveys[file];
    if (survey.first > survey.last) continue;
    stretches[file] = survey.first <= reach ? stretch : ++stretch;
    reach = std::max(reach, survey.last + (survey.last - survey.first) / 100);
  }
  return stretches;
}

}  // namespace

bool clocks_may_differ(const std::vector<std::string>& paths, absl::FunctionRef<bool()> goes_on) {
  StartFinder finder(paths.size());
  std::vector<std::size_t> longer;
  for (std::size_t file = 0; file < paths.size() && !finder.found() && goes_on(); ++file) {
    const auto source = open_files({paths[file]});
    if (source && finder.remember_start(**source, file)) longer.push_back(file);
  }
  for (const std::size_t file : longer) {
    const auto source = open_files({paths[file]});
    for (Batch batch{Step::frames}; source && batch.step != Step::end && !finder.done() && goes_on();) {
      batch = (*source)->next();
      finder.search(batch.frames, file);
    }
  }
  return finder.found();
}

bool clocks_differ(const std::vector<Comparison>& comparisons, const std::vector<Survey>& surveys) {
  const std::vector<std::size_t> stretches = stretch_of_each(surveys);
  return std::ranges::any_of(comparisons, [&](const Comparison& comparison) {
    const Survey& first = surveys[comparison.first];
    const Survey& second = surveys[comparison.second];
    const bool in_turn = first.last < second.first || second.last < first.first;
    if (in_turn && stretches[comparison.first] == stretches[comparison.second]) return false;
    if (comparison.by_repeats || comparison.shared < kFewestProving || comparison.shared_part() < 0.5)
      return false;
    // Without an id, packets that go one way may be the next round of resends.
    const auto& fit = comparison.fit;
    if (!comparison.in_first->numbered && !(fit && fit->error)) return false;
    return !fit || std::chrono::abs(fit->skew.offset) > std::max(kHarmlessOffset, fit->error.value_or(0ns));
  });
}

}  // namespace fabscope::capture
