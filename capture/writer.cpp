#include "capture/writer.h"

#include <array>
#include <climits>
#include <ctime>

#include <unistd.h>

#include "capture/live.h"

namespace fabscope::capture {

std::string expand_host(std::string pattern) {
  constexpr std::string_view kPlaceholder = "{host}";
  std::array<char, HOST_NAME_MAX + 1> buffer{};
  gethostname(buffer.data(), HOST_NAME_MAX);
  const std::string_view host = buffer.data();
  for (auto at = pattern.find(kPlaceholder); at != std::string::npos;
       at = pattern.find(kPlaceholder, at + host.size())) {
    pattern.replace(at, kPlaceholder.size(), host);
  }
  return pattern;
}

Writer::Writer(WriterOptions options, const Format& format) : options_(std::move(options)), format_(format) {
  options_.path = expand_host(options_.path);
}

std::string Writer::name() const {
  std::string name = options_.path;
  if (options_.interval != 0ns) {
    const std::time_t seconds = interval_start_.time_since_epoch() / 1s;
    std::tm local{};
    std::array<char, PATH_MAX> text{};
    name.assign(text.data(),
                std::strftime(text.data(), text.size(), name.c_str(), localtime_r(&seconds, &local)));
  }
  if (options_.max_bytes == 0) return name;
  const std::size_t digits = options_.max_files > 1 ? std::to_string(options_.max_files - 1).size() : 0;
  return digits == 0 && size_index_ == 0
             ? name
             : fmt::format("{}{:0{}}", name, size_index_, std::max<std::size_t>(digits, 1));
}

Result<> Writer::create() {
  if (file_) {
    if (auto closed = std::exchange(file_, nullptr)->close(); !closed) return closed;
  }
  auto file = DumpFile::create(name(), format_);
  if (!file) return tl::make_unexpected(file.error());
  file_ = std::move(*file);
  return {};
}

Result<> Writer::open(Time start) {
  opened_ = true;
  interval_start_ = start;
  return create();
}

Result<> Writer::write(const Frame& frame) {
  Result<> ready;
  if (!opened_) {
    ready = open(frame.time);
  } else if (done_ || !file_) {
    return {};
  } else if (options_.interval != 0ns && frame.time - interval_start_ >= options_.interval) {
    done_ = options_.max_bytes == 0 && ++intervals_ == options_.max_files;
    if (done_) return {};
    size_index_ = 0;
    ready = open(frame.time);
  } else if (options_.max_bytes != 0 && file_->size() > options_.max_bytes) {
    if (++size_index_ == options_.max_files) size_index_ = 0;
    ready = create();
  }
  if (ready) ready = file_->write(frame);
  return ready && options_.flush_each_packet ? file_->flush() : ready;
}

Result<> Writer::flush() { return file_ ? file_->flush() : Result<>(); }

Result<> Writer::close() {
  if (!opened_) {
    if (auto created = open(wall_clock()); !created) return created;
  }
  return file_ ? std::exchange(file_, nullptr)->close() : Result<>();
}

}  // namespace fabscope::capture
