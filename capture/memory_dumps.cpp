#include "capture/memory_dumps.h"

#include <cerrno>
#include <cstdio>
#include <cstring>

#include <sys/stat.h>

#include "dissectors/core/model/capture_protocol.h"

namespace fabscope::capture {
namespace {

class MemoryDumps final : public Source {
 public:
  explicit MemoryDumps(std::vector<std::string> paths)
      : paths_(std::move(paths)), bytes_(std::make_unique_for_overwrite<std::uint8_t[]>(cap_ + 1)) {}

  Batch next() override {
    if (next_ == paths_.size()) return {};
    const std::size_t index = next_++;
    const auto refuse = [&](std::string_view why) {
      return fail(fmt::format("{}: {}", escaped(paths_[index]), why));
    };

    const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(paths_[index].c_str(), "rb"), std::fclose);
    struct stat status = {};
    if (!file || fstat(fileno(file.get()), &status) != 0) return refuse(std::strerror(errno));
    const std::size_t size = std::fread(bytes_.get(), 1, cap_ + 1, file.get());
    if (std::ferror(file.get()) != 0) return refuse(std::strerror(errno));
    if (size > cap_)
      return refuse(fmt::format("larger than {} MiB, the most that a dump may be", cap_ >> 20));

    dump_ = {Payload::whole({bytes_.get(), size}), Time(std::chrono::seconds(status.st_mtime)), {index, 1}};
    return {Step::dump, {&dump_, 1}};
  }

  void stop() override { next_ = paths_.size(); }

 private:
  std::vector<std::string> paths_;
  std::size_t cap_ = limit.dump_bytes.cap;
  std::unique_ptr<std::uint8_t[]> bytes_;
  Frame dump_;
  std::size_t next_ = 0;
};

}  // namespace

std::unique_ptr<Source> open_memory_dumps(std::vector<std::string> paths) {
  return std::make_unique<MemoryDumps>(std::move(paths));
}

}  // namespace fabscope::capture
