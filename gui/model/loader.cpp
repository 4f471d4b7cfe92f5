#include "gui/model/loader.h"

#include <filesystem>

#include "capture/align/align.h"
#include "capture/files.h"
#include "gui/model/document_builder.h"
#include "gui/model/limits.h"

namespace fabscope::gui {
namespace {

using capture::Step;

/// Returns false if the user gave up.
bool read_to_end(capture::Source& source, DocumentBuilder& builder, LoadProgress& progress) {
  constexpr std::uint64_t kFramesBetweenChecks = 1 << 10;
  std::uint64_t frames = 0;
  std::uint64_t next_check = kFramesBetweenChecks;
  for (capture::Batch batch{Step::frames}; batch.step != Step::end;) {
    batch = source.next();
    if (batch.step != Step::frames) {
      capture::apply(batch, source, builder.analyzer());
      if (batch.step == Step::failed) builder.add_notice(source.error());
      continue;
    }
    builder.feed(batch.frames, &source);
    frames += batch.frames.size();
    if (frames < next_check) continue;
    next_check = frames + kFramesBetweenChecks;
    if (progress.cancelled) return false;
    progress.packets = frames;
    progress.share = source.progress().value_or(0);
    if (!builder.error().empty()) {
      builder.add_notice(fmt::format("stopped after {}: {}", counted(frames, "packet"), builder.error()));
      break;
    }
    if (builder.document()->order().size() >= limit.messages.cap) {
      builder.add_notice(limit.messages);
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
  const auto open = request.align ? capture::open_aligned : capture::open_aligned_if_needed;
  const auto source = open(options, {}, aligning);
  if (!source) return tl::make_unexpected(source.error());

  std::vector<std::string> inputs = list->paths;
  inputs.insert(inputs.end(), request.files.begin(), request.files.end());  // also those that were skipped
  const bool aligned_unasked = options.alignment && !request.align;
  DocumentBuilder builder(std::move(options), (*source)->format(), capture::InputFiles(inputs));
  if (aligned_unasked) builder.add_notice(std::string(capture::kAlignedUnasked));
  for (const std::string& reason : list->skipped) builder.add_notice("skipped: " + reason);
  if (!read_to_end(**source, builder, progress)) return failure("cancelled");
  builder.analyzer().finish();
  builder.publish();
  return builder.document();
}

Loader::Loader(const Request& request)
    : result_(std::async(std::launch::async, [this, request] { return load(request, progress_); })) {}

}  // namespace fabscope::gui
