#include "capture/align/align.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "capture/align/clock_check.h"
#include "capture/align/follower.h"
#include "capture/align/survey.h"

namespace fabscope::capture {
namespace {

constexpr double kSurveyShare = 0.25;

bool is_pipe(const std::string& path) {
  std::error_code missing;
  return path == "-" || std::filesystem::is_other(path, missing);
}

/// Gives `use` each batch. Damage ends a file quietly here: the analysis that follows meets and reports it.
template <typename Use>
Result<> read_through(Result<std::unique_ptr<Source>> source, const AlignProgress& progress, double from,
                      double share, Use use) {
  constexpr std::uint64_t kBatchesBetweenReports = 256;
  if (!source) return tl::make_unexpected(source.error());
  for (std::uint64_t batches = 0;; ++batches) {
    if (progress && batches % kBatchesBetweenReports == 0 &&
        !progress(from + share * (*source)->progress().value_or(0))) {
      return failure("stopped before the files were aligned");
    }
    const Batch batch = (*source)->next();
    use(batch, **source);
    if (batch.step == Step::end) return {};
  }
}

/// Empty if `only_if_clocks_differ`, and they do not.
Result<std::optional<CapturePoints>> locate(const std::vector<std::string>& paths, const ReadOptions& reading,
                                            const AlignProgress& progress, bool only_if_clocks_differ) {
  std::vector<Survey> surveys;
  const double share = kSurveyShare / static_cast<double>(paths.size());
  for (const std::string& path : paths) {
    Surveyor surveyor(paths.size());
    const auto read =
        read_through(open_files({path}, reading), progress, share * static_cast<double>(surveys.size()),
                     share, [&](const Batch& batch, Source&) { surveyor.add(batch.frames); });
    if (!read) return tl::make_unexpected(read.error());
    surveys.push_back(std::move(surveyor).finish());
  }
  std::vector<Comparison> comparisons = compare(surveys);
  if (only_if_clocks_differ && !clocks_differ(comparisons, surveys)) return std::nullopt;
  return CapturePoints(std::move(comparisons), surveys);
}

Result<std::unique_ptr<Source>> align(AnalyzerOptions& options, const ReadOptions& reading,
                                      const AlignProgress& progress, bool only_if_clocks_differ) {
  const auto located = locate(options.files, reading, progress, only_if_clocks_differ);
  if (!located) return tl::make_unexpected(located.error());
  if (!*located) return open_files(options.files, reading);

  const CapturePoints& points = **located;
  options.hosts = options.files.size();
  Follower follower(points, options);
  const auto followed = read_through(
      open_files(options.files, reading, points.skews()), progress, kSurveyShare, 1 - kSurveyShare,
      [&](const Batch& batch, Source& source) { follower.feed(batch, source); });
  if (!followed) return tl::make_unexpected(followed.error());
  options.alignment = std::make_shared<const Alignment>(follower.finish());
  return open_files(options.files, reading, points.skews());
}

}  // namespace

Result<std::unique_ptr<Source>> open_aligned(AnalyzerOptions& options, const ReadOptions& reading,
                                             const AlignProgress& progress) {
  const std::vector<std::string>& paths = options.files;
  if (paths.size() < 2) return failure("aligning needs captures from at least two hosts; give -r for each");
  if (const auto pipe = std::ranges::find_if(paths, is_pipe); pipe != paths.end())
    return failure("aligning reads each file three times, and {} is a pipe; save it to a file first", *pipe);
  return align(options, reading, progress, false);
}

Result<std::unique_ptr<Source>> open_aligned_if_needed(AnalyzerOptions& options, const ReadOptions& reading,
                                                       const AlignProgress& progress) {
  const std::vector<std::string>& paths = options.files;
  const bool suspect = paths.size() > 1 && std::ranges::none_of(paths, is_pipe) &&
                       clocks_may_differ(paths, [&] { return !progress || progress(0); });
  return suspect ? align(options, reading, progress, true) : open_files(paths, reading);
}

}  // namespace fabscope::capture
