#include "capture/align/align.h"

#include <filesystem>

#include "capture/align/follower.h"
#include "capture/align/survey.h"
#include "capture/files.h"

namespace fabscope::capture {
namespace {

/// Gives `use` each batch. Damage ends a file quietly here: the analysis that follows meets and reports it.
template <typename Use>
Result<> read_through(Result<std::unique_ptr<Source>> source, const AlignProgress& progress, double from,
                      double share, Use use) {
  constexpr std::uint64_t kBatchesBetweenReports = 256;
  if (!source) return tl::make_unexpected(source.error());
  for (std::uint64_t steps = 0;; ++steps) {
    if (progress && steps % kBatchesBetweenReports == 0 &&
        !progress(from + share * (*source)->progress().value_or(0))) {
      return failure("stopped before the files were aligned");
    }
    const Batch batch = (*source)->next();
    if (batch.step == Step::end) return {};
    use(batch.frames);
  }
}

}  // namespace

Result<std::unique_ptr<Source>> open_aligned(AnalyzerOptions& options, const ReadOptions& reading,
                                             const AlignProgress& progress) {
  constexpr double kSurveyShare = 0.25;
  const std::vector<std::string>& paths = options.files;
  if (paths.size() < 2) return failure("aligning needs captures from at least two hosts; give -r for each");

  std::vector<Survey> surveys;
  const double share = kSurveyShare / static_cast<double>(paths.size());
  for (const std::string& path : paths) {
    std::error_code missing;
    if (path == "-" || std::filesystem::is_other(path, missing)) {
      return failure("aligning reads each file three times, and {} is a pipe; save it to a file first", path);
    }
    Surveyor surveyor(paths.size());
    const auto read =
        read_through(open_files({path}, reading), progress, share * static_cast<double>(surveys.size()),
                     share, [&](std::span<const Frame> frames) {
                       for (const Frame& frame : frames) surveyor.add(frame);
                     });
    if (!read) return tl::make_unexpected(read.error());
    surveys.push_back(std::move(surveyor).finish());
  }

  const CapturePoints points(std::exchange(surveys, {}));
  Follower follower(points, options);
  const auto followed =
      read_through(open_files(paths, reading, points.skews()), progress, kSurveyShare, 1 - kSurveyShare,
                   [&](std::span<const Frame> frames) { follower.feed(frames); });
  if (!followed) return tl::make_unexpected(followed.error());
  options.alignment = std::make_shared<const Alignment>(follower.finish());
  return open_files(paths, reading, points.skews());
}

}  // namespace fabscope::capture
