#include "gui/model/packet_export.h"

#include <cstdlib>
#include <filesystem>
#include <queue>

#include <unistd.h>

#include "capture/dump_file.h"

namespace fabscope::gui {
namespace {

namespace fs = std::filesystem;

/// The packets of a range, merged by time as they were when read.
class RangeReader {
 public:
  RangeReader(const Document& document, Interval range) : frames_(document.frames()), range_(range) {
    const Timeline& timeline = document.summary().capture.timeline;
    stamps_ = {timeline.stamp_of(range.from), timeline.stamp_of(range.to)};
    for (std::size_t file = 0; file < frames_.files(); ++file) {
      const FrameStore::Records records = frames_.records_around(file, range);
      lasts_.push_back(records.last);
      total_ += records.last + 1 - records.first;
      queue_next({file, records.first});
    }
  }

  std::optional<Frame> next() {
    if (last_returned_) queue_next({last_returned_.file(), last_returned_.record() + 1});
    if (queue_.empty()) return std::nullopt;
    last_returned_ = queue_.top().second;
    queue_.pop();
    return frames_.get(last_returned_);
  }
  double progress() const { return static_cast<double>(read_) / static_cast<double>(total_); }
  /// A file could not be read to the end of the range.
  bool incomplete() const { return incomplete_; }

 private:
  using QueueEntry = std::pair<Time, PacketId>;

  /// A frame's own stamp is compared only near the ends of the range, since the clock may have been stepped
  /// inside it.
  bool inside(const Frame& frame) const {
    const Interval around = frames_.time_around(frame.id);
    return (around.from >= range_.from || frame.time >= stamps_.from) &&
           (around.to <= range_.to || frame.time <= stamps_.to);
  }

  void queue_next(PacketId from) {
    for (std::uint64_t record = from.record(); record <= lasts_[from.file()]; ++record) {
      ++read_;
      const std::optional<Frame> frame = frames_.get({from.file(), record});
      if (frame && inside(*frame)) return queue_.push({frame->time, frame->id});
      incomplete_ |= !frame && record == lasts_[from.file()];
    }
  }

  const FrameStore& frames_;
  Interval range_;
  Interval stamps_;
  std::vector<std::uint64_t> lasts_;
  std::priority_queue<QueueEntry, std::vector<QueueEntry>, std::greater<>> queue_;
  PacketId last_returned_;
  std::uint64_t read_ = 0;
  std::uint64_t total_ = 1;
  bool incomplete_ = false;
};

Result<std::uint64_t> write_range(const Document& document, Interval range, const std::string& path,
                                  const std::function<bool(double)>& keep_going) {
  const auto file = capture::DumpFile::create(path, document.format());
  if (!file) return tl::make_unexpected(file.error());
  RangeReader reader(document, range);
  std::uint64_t count = 0;
  while (const std::optional<Frame> frame = reader.next()) {
    if (auto written = (*file)->write(*frame); !written) return tl::make_unexpected(written.error());
    if (++count % 4096 == 0 && !keep_going(reader.progress())) return failure("the export was cancelled");
  }
  if (reader.incomplete()) return failure("the capture has changed since it was opened; reload it");
  if (auto closed = (*file)->close(); !closed) return tl::make_unexpected(closed.error());
  return count;
}

}  // namespace

Result<std::uint64_t> export_packets(const Document& document, Interval range, const std::string& path,
                                     const std::function<bool(double)>& keep_going) {
  if (auto allowed = document.inputs().check_output(path); !allowed)
    return tl::make_unexpected(allowed.error());
  // The temporary name is a new one, so it harms no file either. It keeps the ending, which chooses the
  // format.
  const std::string ending = '-' + fs::path(path).filename().string();
  std::string draft = fs::path(path).replace_filename(".part-XXXXXX" + ending);
  const int created = mkstemps(draft.data(), static_cast<int>(ending.size()));
  if (created < 0) return capture::write_failure(path);
  close(created);

  std::error_code error;
  Result<std::uint64_t> count = write_range(document, range, draft, keep_going);
  if (count) {
    fs::rename(draft, path, error);
    if (error) count = failure("cannot write {}: {}", path, error.message());
  }
  fs::remove(draft, error);
  return count;
}

}  // namespace fabscope::gui
