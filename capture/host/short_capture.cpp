#include "capture/host/short_capture.h"

#include <algorithm>
#include <utility>

#include "capture/live.h"

namespace fabscope::capture {
namespace {

constexpr std::uint32_t kHeaderBytes = 256;
constexpr std::size_t kMaxKeptFrames = 100'000;
constexpr std::uint32_t kShortBufferKib = 16 << 10;

}  // namespace

Result<std::unique_ptr<ShortCapture>> ShortCapture::start() {
  auto source = open_live(
      {.interface = "any", .snap_length = kHeaderBytes, .buffer_kib = kShortBufferKib, .promiscuous = false});
  if (!source) return tl::make_unexpected(source.error());
  return std::make_unique<ShortCapture>(std::move(*source));
}

ShortCapture::ShortCapture(std::unique_ptr<Source> source)
    : source_(std::move(source)),
      bytes_(std::make_unique_for_overwrite<std::uint8_t[]>(kMaxKeptFrames * kHeaderBytes)),
      thread_([this] { record(); }) {}

bool ShortCapture::full() const { return frames_.size() == kMaxKeptFrames; }

void ShortCapture::record() {
  for (Batch batch{Step::tick}; batch.step != Step::end && !full();) {
    if (stopping_) source_->stop();
    batch = source_->next();
    if (batch.step == Step::tick) end_ = batch.clock;
    for (Frame frame : batch.frames) {
      if (full()) break;
      const std::span kept(&bytes_[frames_.size() * kHeaderBytes],
                           std::min<std::size_t>(frame.data.captured.size(), kHeaderBytes));
      std::copy_n(frame.data.captured.begin(), kept.size(), kept.begin());
      frame.data.captured = kept;
      frames_.push_back(frame);
    }
  }
  drops_ = source_->take_drops().total();
  source_.reset();
}

void ShortCapture::stop() {
  stopping_ = true;
  if (thread_.joinable()) thread_.join();
}

Summary ShortCapture::analyse() {
  Sink sink;
  Analyzer analyzer(sink, {});
  if (drops_ > 0) analyzer.note_drops(drops_);
  analyzer.feed(frames_);
  if (!full()) analyzer.tick(end_);
  analyzer.finish();
  return analyzer.summary();
}

}  // namespace fabscope::capture
