#include "gui/model/stream.h"

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>

#include "capture/files.h"

namespace fabscope::gui {

using capture::Step;
using Clock = std::chrono::steady_clock;

/// What a source gave over a run of steps.
struct Stream::Batch {
  struct Entry {
    Step step;
    std::size_t frames;  ///< the next so many of `frames`
    Time clock;
    PacketId cut_record;
    ClockStep clock_step;
    std::uint64_t drops;
  };

  std::size_t memory_size() const {
    return bytes.size() + frames.size() * sizeof(Frame) + entries.size() * sizeof(Entry);
  }

  capture::Format format;
  std::vector<Entry> entries;
  std::vector<Frame> frames;  ///< until they are analysed, only the size of their `captured` is valid
  std::vector<std::uint8_t> bytes;
  std::string error;
  std::optional<CaptureFilter> filter;
};

class Stream::Backlog {
 public:
  std::atomic<bool> stopping = false;

  /// Waits for room. Returns false once nobody listens.
  bool put(const capture::Batch& read, capture::Source& source) {
    constexpr std::size_t kBatchBytes = 256 << 10;
    const std::uint64_t drops = read.step == Step::frames ? 0 : source.take_drops().total();

    std::unique_lock lock(mutex_);
    room_.wait(lock, [this] { return memory_size_ < limit.backlog.cap || closed_; });
    if (closed_) return false;
    if (batches_.empty() || batches_.back().memory_size() > kBatchBytes)
      batches_.emplace_back().format = source.format();
    Batch& batch = batches_.back();
    const std::size_t size_before = batch.memory_size();
    batch.entries.push_back(
        {read.step, read.frames.size(), read.clock, read.cut_record, read.clock_step, drops});
    for (const Frame& frame : read.frames) {
      batch.frames.push_back(frame);
      batch.bytes.insert(batch.bytes.end(), frame.data.captured.begin(), frame.data.captured.end());
    }
    if (read.step != Step::frames) batch.filter = source.filter();
    if (read.step == Step::failed) batch.error = source.error();
    memory_size_ += batch.memory_size() - size_before;
    return true;
  }
  void put_opened(const capture::Format& format) {
    const std::lock_guard lock(mutex_);
    batches_.emplace_back().format = format;
  }
  void put_open_error(const std::string& error) {
    const std::lock_guard lock(mutex_);
    batches_.emplace_back().error = error;
  }

  std::optional<Batch> take() {
    const std::lock_guard lock(mutex_);
    if (batches_.empty()) return std::nullopt;
    Batch batch = std::move(batches_.front());
    batches_.pop_front();
    memory_size_ -= batch.memory_size();
    room_.notify_one();
    return batch;
  }
  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    room_.notify_one();
  }
  bool drained() const {
    const std::lock_guard lock(mutex_);
    return closed_ && batches_.empty();
  }
  bool half_full() const {
    const std::lock_guard lock(mutex_);
    return memory_size_ > limit.backlog.cap / 2;
  }

 private:
  mutable std::mutex mutex_;
  std::condition_variable room_;
  std::deque<Batch> batches_;
  std::size_t memory_size_ = 0;
  bool closed_ = false;
};

Stream::Stream(const Request& request, std::uint64_t kept_messages)
    : request_(request),
      kept_messages_(kept_messages),
      backlog_(std::make_shared<Backlog>()),
      reader_([request, backlog = backlog_] { read(request, *backlog); }) {
  request_.analysis.files = {request.title()};
}

Stream::~Stream() {
  backlog_->close();
  // An interface ticks, but nothing wakes a read from a quiet pipe. That thread owns all that it touches.
  if (request_.live) {
    reader_.join();
  } else {
    reader_.detach();
  }
}

void Stream::read(const Request& request, Backlog& backlog) {
  const auto source = request.live ? capture::open_live(*request.live) : capture::open_files(request.files);
  if (source) {
    backlog.put_opened((*source)->format());
    for (capture::Batch batch{Step::frames}; batch.step != Step::end;) {
      if (backlog.stopping) (*source)->stop();
      batch = (*source)->next();
      if (!backlog.put(batch, **source)) break;
    }
  } else {
    backlog.put_open_error(source.error());
  }
  backlog.close();
}

void Stream::stop() {
  backlog_->stopping = true;
  if (!request_.live) backlog_->close();
}

bool Stream::backlog_half_full() const { return backlog_->half_full(); }

void Stream::analyse(Batch& batch) {
  Analyzer& analyzer = builder_->analyzer();
  if (batch.filter) analyzer.note_filter(*batch.filter);
  Bytes rest = batch.bytes;
  for (Frame& frame : batch.frames) {
    frame.data.captured = rest.first(frame.data.captured.size());
    rest = rest.subspan(frame.data.captured.size());
  }
  std::span<const Frame> frames = batch.frames;
  for (const Batch::Entry& entry : batch.entries) {
    if (entry.drops > 0) analyzer.note_drops(entry.drops);
    if (entry.step == Step::frames) builder_->feed(frames.first(entry.frames), nullptr);
    frames = frames.subspan(entry.frames);
    if (entry.clock_step.by != 0ns) analyzer.note_clock_step(entry.clock_step);
    if (entry.step == Step::tick) analyzer.tick(entry.clock);
    if (entry.step == Step::truncated) analyzer.note_truncation(entry.cut_record);
  }
  if (!batch.error.empty()) builder_->add_notice(batch.error);
}

bool Stream::pump(std::chrono::milliseconds budget) {
  if (ended_ || (Clock::now() < next_publish_ && !backlog_half_full())) return false;
  bool changed = false;
  for (const auto deadline = Clock::now() + budget; Clock::now() < deadline;) {
    std::optional<Batch> batch = backlog_->take();
    if (!batch) break;
    if (!builder_ && batch->entries.empty() && !batch->error.empty()) {
      error_ = batch->error;
      break;
    }
    if (!builder_)
      builder_ = std::make_unique<DocumentBuilder>(request_.analysis, batch->format,
                                                   capture::InputFiles(request_.files));
    analyse(*batch);
    changed = true;
  }
  ended_ = backlog_->drained();
  if (!builder_ || !(changed || ended_)) return false;
  if (!builder_->error().empty()) {
    builder_->add_notice("stopped: " + builder_->error());
    backlog_->close();
    ended_ = true;
  }
  if (ended_) builder_->analyzer().finish();

  // A summary of very many flows is expensive, so it gets at most a quarter of the time.
  const auto start = Clock::now();
  builder_->publish();
  builder_->trim(kept_messages_, limit.live_spool.cap);
  next_publish_ = Clock::now() + 3 * (Clock::now() - start);
  return true;
}

}  // namespace fabscope::gui
