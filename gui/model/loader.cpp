#include "gui/model/loader.h"

#include <filesystem>

#include "capture/align/align.h"
#include "capture/files.h"
#include "gui/model/limits.h"
#include "gui/model/recorder.h"

namespace fabscope::gui {
namespace {

using capture::Step;

/// Returns false if the user gave up.
bool read_to_end(capture::Source& source, Recorder& recorder, LoadProgress& progress) {
  constexpr std::uint64_t kFramesBetweenChores = 1 << 10;
  std::uint64_t frames = 0;
  std::uint64_t next_chores = kFramesBetweenChores;
  for (capture::Batch batch{Step::frames}; batch.step != Step::end;) {
    batch = source.next();
    if (batch.step != Step::frames) {
      capture::apply(batch, source, recorder.analyzer());
      if (batch.step == Step::failed) recorder.remark(source.error());
      continue;
    }
    recorder.feed(batch.frames, &source);
    frames += batch.frames.size();
    if (frames < next_chores) continue;
    next_chores = frames + kFramesBetweenChores;
    if (progress.cancelled) return false;
    progress.packets = frames;
    progress.share = source.progress().value_or(0);
    if (!recorder.error().empty()) {
      recorder.remark(fmt::format("stopped after {}: {}", counted(frames, "packet"), recorder.error()));
      break;
    }
    if (recorder.document()->order().size() >= limit.messages.cap) {
      recorder.remark(limit.messages);
      break;
    }
  }
  return true;
}

}  // namespace

Result<std::shared_ptr<Document>> load(const Request& request, LoadProgress& progress) {
  const auto list = capture::list_files(request.files);
  if (!list) return tl::make_unexpected(list.error());
  for (const std::string& path : list->paths) {
    // Waiting on one could not be cancelled.
    if (std::error_code unknown; path == "-" || std::filesystem::is_other(path, unknown)) {
      return failure("{} is not a regular file; a pipe must be the only input", path);
    }
  }
  AnalyzerOptions options = request.analysis;
  options.files = list->paths;
  const auto aligning = [&progress](double share) {
    progress.share = share;
    return !progress.cancelled;
  };
  const auto source =
      request.align ? capture::open_aligned(options, {}, aligning) : capture::open_files(list->paths);
  if (!source) return tl::make_unexpected(source.error());

  std::vector<std::string> inputs = list->paths;
  inputs.insert(inputs.end(), request.files.begin(), request.files.end());  // also those that were skipped
  Recorder recorder(std::move(options), (*source)->format(), capture::InputFiles(inputs));
  for (const std::string& reason : list->skipped) recorder.remark("skipped: " + reason);
  if (!read_to_end(**source, recorder, progress)) return failure("cancelled");
  recorder.analyzer().finish();
  recorder.publish();
  return recorder.document();
}

Loader::Loader(const Request& request)
    : result_(std::async(std::launch::async, [this, request] { return load(request, progress_); })) {}

}  // namespace fabscope::gui
