#include "capture/recorder/recorder.h"

#include <algorithm>
#include <filesystem>

#include <fmt/chrono.h>

#include "capture/writer.h"
#include "dissectors/core/model/capture_protocol.h"
#include "dissectors/registry.h"

namespace fabscope::capture {
namespace {

// A fault that goes on must not push out the recording of how it began.
constexpr Duration kHoldOff = 60s;

/// A frame of IEEE's ethertype for local experiments, which other tools show without complaint. On a link
/// that has no ethertype it is empty.
Buffer end_marker(LinkType link) {
  constexpr std::uint16_t kLocalExperiment = 0x88b5;
  Buffer bytes;
  ByteWriter out(bytes, ByteOrder::big);
  switch (link) {
    case LinkType::ethernet: out.zeros(12).u16(kLocalExperiment); break;
    case LinkType::linux_sll: out.zeros(14).u16(kLocalExperiment); break;
    case LinkType::linux_sll2: out.u16(kLocalExperiment).zeros(18); break;
    default: return bytes;
  }
  out.text("fabscope: end of recording");
  return bytes;
}

/// Whether `name` is PREFIX, a time, a finding's id and an extension, exactly as begin() writes them.
bool is_recording(std::string_view name, std::string_view prefix) {
  constexpr std::string_view kTime = "00000000T000000.000Z_";
  if (!name.starts_with(prefix)) return false;
  name.remove_prefix(prefix.size());
  const auto fits = [](char actual, char shape) {
    return shape == '0' ? actual >= '0' && actual <= '9' : actual == shape;
  };
  if (!std::ranges::equal(name.substr(0, kTime.size()), kTime, fits)) return false;
  name.remove_prefix(kTime.size());
  return (name.ends_with(".pcap") || name.ends_with(".pcapng")) &&
         find_finding(name.substr(0, name.rfind('.'))) != nullptr;
}

}  // namespace

Recorder::Recorder(RecorderOptions options, const Format& format, Report report, InputFiles inputs)
    : options_(std::move(options)),
      format_(format),
      report_(std::move(report)),
      inputs_(std::move(inputs)),
      prefix_(expand_host("fabscope_{host}_")),
      history_(options_.bytes) {
  options_.folder = expand_host(options_.folder);
}

Result<> Recorder::prepare() const {
  if (auto created = create_output_folder(options_.folder); !created) return created;
  for (const std::string& path : list_recordings()) {
    if (!inputs_.check_output(path)) {
      return failure("--record would overwrite or delete the input {}; choose another folder", path);
    }
  }
  return {};
}

void Recorder::on_finding(const FindingEvent& event) {
  const FindingKind* kind = event.finding.kind;
  // A replay would not show what is wrong with the capture itself, such as drops.
  if (event.change == FindingEvent::Change::cleared || event.severity < options_.severity ||
      &kind->protocol() == &capture::protocol()) {
    return;
  }
  const auto [raised, is_new] = last_raised_.try_emplace(event.finding.index, event.time);
  const bool after_a_pause = event.time - std::exchange(raised->second, event.time) >= kHoldOff;
  if (!is_new && !after_a_pause && event.change != FindingEvent::Change::raised) return;

  const auto [recorded, is_first] = last_recorded_.try_emplace({kind, event.severity}, event.time);
  if (!is_first && event.time - recorded->second < kHoldOff) return;
  recorded->second = event.time;
  if (trigger_ == nullptr) trigger_ = kind;
}

void Recorder::add(const Frame& frame) {
  history_.add(frame);
  last_ = frame;
  if (!file_) return;
  if (frame.time > deadline_) return end(deadline_);
  if (const auto written = file_->write(frame); !written) fail(written.error(), true);
}

void Recorder::open_or_close() {
  // A finding that comes while a file is open is recorded in that file.
  if (const FindingKind* trigger = std::exchange(trigger_, nullptr); trigger != nullptr && !file_) {
    const FindingKind* cause = cause_ ? cause_() : nullptr;
    begin(cause != nullptr ? *cause : *trigger);
  }
  if (file_ && (now_ >= deadline_ || file_->size() >= largest_size_)) end(now_);
}

void Recorder::flush() {
  if (!file_) return;
  if (const auto flushed = file_->flush(); !flushed) fail(flushed.error(), true);
}

void Recorder::finish() {
  open_or_close();
  if (file_) end(now_);
}

void Recorder::begin(const FindingKind& cause) {
  const Duration since_epoch = now_.time_since_epoch();
  path_ = std::filesystem::path(options_.folder) /
          fmt::format("{}{:%Y%m%dT%H%M%S}.{:03}Z_{}.{}", prefix_, fmt::gmtime(since_epoch / 1s),
                      since_epoch % 1s / 1ms, cause.id, format_.mixed_links ? "pcapng" : "pcap");
  auto file = DumpFile::create(path_, format_, inputs_);
  if (!file) return fail(file.error(), false);
  file_ = std::move(*file);

  Result<> written;
  history_.replay([&](const Frame& frame) { return (written = file_->write(frame)).has_value(); });
  if (written) written = file_->flush();
  if (!written) return fail(written.error(), false);
  deadline_ = now_ + options_.after;
  largest_size_ = file_->size() + options_.bytes;
  delete_old_files();
}

void Recorder::end(Time stamp) {
  const Buffer marker = end_marker(last_.link);
  Frame last = last_;
  last.ahead = 0ns;
  last.data = Payload::whole(marker).first(format_.snap_length);
  last.time = std::chrono::ceil<std::chrono::microseconds>(stamp);  // the file may hold no finer
  Result<> written = file_->write(last);
  if (written) written = file_->close();
  if (!written) return fail(written.error(), true);
  file_.reset();
  ++recordings_;
  report_("recorded " + path_);
}

void Recorder::fail(const std::string& reason, bool holds_the_finding) {
  const bool created = std::exchange(file_, nullptr) != nullptr;
  // A file that ends before the finding is of no use, and would keep the disk full.
  if (std::error_code ignored; created && !holds_the_finding) std::filesystem::remove(path_, ignored);
  ++failures_;
  report_(fmt::format("{}; {}, and the watch goes on", reason,
                      holds_the_finding ? "the file ends early" : "this recording is lost"));
}

std::vector<std::string> Recorder::list_recordings() const {
  std::vector<std::string> paths;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(options_.folder, error);
       !error && entry != decltype(entry)(); entry.increment(error)) {
    std::error_code ignored;
    if (is_recording(entry->path().filename().string(), prefix_) &&
        std::filesystem::is_regular_file(entry->symlink_status(ignored))) {
      paths.push_back(entry->path());
    }
  }
  std::ranges::sort(paths, std::greater());
  return paths;
}

void Recorder::delete_old_files() const {
  std::vector<std::string> older = list_recordings();
  std::erase_if(older,
                [this](const std::string& path) { return path == path_ || !inputs_.check_output(path); });
  for (std::size_t index = options_.files - 1; index < older.size(); ++index) {
    std::error_code error;
    std::filesystem::remove(older[index], error);
    if (error) report_(fmt::format("cannot delete {}: {}", older[index], error.message()));
  }
}

}  // namespace fabscope::capture
