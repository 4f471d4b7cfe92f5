#include "reading.h"

#include <functional>

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

namespace fabscope::test {

MemoryFile::MemoryFile(Bytes bytes) : descriptor_(memfd_create("capture", 0)) { append(bytes); }
MemoryFile::~MemoryFile() { close(descriptor_); }

void MemoryFile::append(Bytes bytes) const {
  EXPECT_EQ(write(descriptor_, bytes.data(), bytes.size()), std::ssize(bytes));
}

void MemoryFile::truncate(std::size_t size) const {
  EXPECT_EQ(ftruncate(descriptor_, static_cast<off_t>(size)), 0);
}

std::string frame_text(const Frame& frame) {
  return fmt::format("{}:{} at {} on link {}, {} of {} bytes, hash {:x}", frame.id.file(), frame.id.record(),
                     frame.time.time_since_epoch().count(), static_cast<unsigned>(frame.link),
                     frame.data.captured.size(), frame.data.length,
                     std::hash<std::string_view>()(as_text(frame.data.captured)));
}

std::vector<std::string> transcript(capture::Source& source) {
  using capture::Step;
  std::vector<std::string> lines;
  for (auto batch = source.next(); batch.step != Step::end; batch = source.next()) {
    EXPECT_EQ(batch.frames.empty(), batch.step != Step::frames);
    EXPECT_LE(batch.frames.size(), capture::kBatchFrames);
    for (const Frame& frame : batch.frames) lines.push_back(frame_text(frame));
    if (batch.step == Step::truncated) lines.push_back(fmt::format("cut in {}", batch.cut_record.record()));
    if (batch.step == Step::failed) lines.push_back(source.error().substr(0, source.error().find(':')));
  }
  return lines;
}

}  // namespace fabscope::test
