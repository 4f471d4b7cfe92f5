#include "gui/model/frame_store.h"

#include <cstring>

#include "capture/pcap_file.h"

namespace fabscope::gui {
namespace {

constexpr std::size_t kOpenReaders = 64;
constexpr std::uint64_t kSpoolAgeStep = 1 << 20;

/// Stands before each frame in the spool. Files interleave there, so each one's frames form a chain.
struct SpooledFrame {
  std::uint64_t previous;
  std::uint64_t record;
  Duration::rep stamp;
  std::uint32_t captured;
  std::uint32_t length;
  LinkType link;
  std::uint32_t interface;
};

}  // namespace

FrameStore::FrameStore(const AnalyzerOptions& options) : files_(options.files.size()) {
  for (std::size_t index = 0; index < files_.size(); ++index) {
    files_[index].path = options.files[index];
    if (options.alignment) files_[index].skew = options.alignment->files[index].skew;
  }
}

void FrameStore::add(const Frame& frame, Time time, const capture::Source* source) {
  File& file = files_[frame.id.file()];
  if (file.frames == 0) {
    file.in_place = source != nullptr && source->bookmark(frame);
    file.first_stamp = frame.time;
  }
  file.last = {frame.id.record(), file.in_place ? 0 : append(frame, file.last.offset), time};
  if (!file.in_place && file.last.offset >= spool_ages_.limit() * kSpoolAgeStep) spool_ages_.push(file.last);
  if (file.frames++ % kFramesPerMark != 0) return;
  if (file.in_place) file.last.offset = source->bookmark(frame)->offset;
  file.marks.push(file.last);
}

std::uint64_t FrameStore::append(const Frame& frame, std::uint64_t previous) {
  const Bytes bytes = frame.data.captured;
  const SpooledFrame header{previous,
                            frame.id.record(),
                            frame.time.time_since_epoch().count(),
                            static_cast<std::uint32_t>(bytes.size()),
                            static_cast<std::uint32_t>(frame.data.length),
                            frame.link,
                            frame.interface};
  const std::uint64_t offset = spool_.size();
  std::uint8_t* out = spool_.reserve(sizeof header + bytes.size());
  std::memcpy(out, &header, sizeof header);
  spool_.commit(std::copy(bytes.begin(), bytes.end(), out + sizeof header));
  return offset;
}

void FrameStore::drop_before(Time time) {
  // The last mark before `time` stays, since what follows it may not be before.
  const auto keep_from = [time](Sliding<Mark>& marks) {
    const std::uint64_t later = marks.partition_point([time](const Mark& mark) { return mark.time < time; });
    marks.drop_before(std::max<std::uint64_t>(later, 1) - 1);
  };
  for (File& file : files_) keep_from(file.marks);
  keep_from(spool_ages_);
  if (!spool_ages_.empty()) spool_.discard_before(spool_ages_[spool_ages_.first()].offset);
}

std::uint64_t FrameStore::mark_at_or_after(const File& file, std::uint64_t record) {
  return file.marks.partition_point([record](const Mark& mark) { return mark.record < record; });
}

std::optional<Frame> FrameStore::get(PacketId id) const {
  if (!id || id.file() >= files_.size()) return std::nullopt;
  const File& file = files_[id.file()];
  if (id.record() > file.last.record) return std::nullopt;
  return file.in_place ? read_in_place(file, id) : read_spooled(file, id);
}

std::optional<Frame> FrameStore::read_spooled(const File& file, PacketId id) const {
  const std::uint64_t mark = mark_at_or_after(file, id.record());
  std::uint64_t offset = (file.marks.has(mark) ? file.marks[mark] : file.last).offset;
  for (std::uint64_t steps = 0; steps <= kFramesPerMark; ++steps) {
    SpooledFrame header{};
    const Bytes raw = spool_.read(offset, sizeof header);
    if (raw.size() != sizeof header) break;
    std::memcpy(&header, raw.data(), sizeof header);
    if (header.record == id.record()) {
      const Bytes bytes = spool_.read(offset + sizeof header, header.captured);
      if (bytes.size() != header.captured) break;
      return Frame{{bytes, header.length}, Time(Duration(header.stamp)), id, header.link, header.interface};
    }
    offset = header.previous;
  }
  return std::nullopt;
}

std::optional<Frame> FrameStore::read_in_place(const File& file, PacketId id) const {
  if (readers_.size() == kOpenReaders && !readers_.contains(id.file())) readers_.erase(readers_.begin());
  Reader& reader = readers_[id.file()];
  const auto advance = [&] {
    reader.frames = reader.source ? reader.source->next().frames : std::span<Frame>();
    if (reader.frames.empty()) reader.source.reset();
    return reader.source != nullptr;
  };

  // The first record shows whether the file is still the one that was read.
  if (!reader.source || (id.record() == 1 && reader.frames.front().id != id)) {
    reader.source = capture::open_pcap_file(file.path, id.file());
    if (advance() && file.skew.correct(reader.frames.front().time) != file.first_stamp) reader.source.reset();
    if (!reader.source) return std::nullopt;
  }
  if (id < reader.frames.front().id || id > reader.frames.back().id) {
    const Mark& mark = file.marks[mark_at_or_after(file, id.record() + 1) - 1];
    const bool on_the_way =
        id > reader.frames.back().id && mark.record <= reader.frames.back().id.record() + 1;
    if (!on_the_way) reader.source->seek({mark.record, mark.offset});
    do {
      if (!advance()) return std::nullopt;
    } while (id > reader.frames.back().id);
  }
  Frame frame = reader.frames[id.record() - reader.frames.front().id.record()];
  frame.time = file.skew.correct(frame.time);
  return frame;
}

Interval FrameStore::time_around(PacketId id) const {
  if (id.file() >= files_.size()) return {};
  const File& file = files_[id.file()];
  const std::uint64_t later = mark_at_or_after(file, id.record());
  const Time to = (file.marks.has(later) ? file.marks[later] : file.last).time;
  return {file.marks.has(later - 1) ? file.marks[later - 1].time : to, to};
}

FrameStore::Records FrameStore::records_around(std::size_t index, Interval range) const {
  const File& file = files_[index];
  const Sliding<Mark>& marks = file.marks;
  if (marks.empty() || !range.overlaps({marks[marks.first()].time, file.last.time})) return {};
  const auto inside = marks.partition_point([&](const Mark& mark) { return mark.time < range.from; });
  const auto behind = marks.partition_point([&](const Mark& mark) { return mark.time <= range.to; });
  return {marks[inside > marks.first() ? inside - 1 : inside].record,
          (marks.has(behind) ? marks[behind] : file.last).record};
}

}  // namespace fabscope::gui
