#pragma once

#include <string>
#include <vector>

#include "capture/source.h"
#include "dissectors/core/base/byte_writer.h"

namespace fabscope::test {

/// A regular file that lives in memory and has no name of its own.
class MemoryFile {
 public:
  explicit MemoryFile(Bytes bytes);
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile();

  void append(Bytes bytes) const;
  void truncate(std::size_t size) const;
  std::string path() const { return "/proc/self/fd/" + std::to_string(descriptor_); }

 private:
  int descriptor_;
};

std::string frame_text(const Frame& frame);
/// A line for each frame that is left in the source, and for each other step.
std::vector<std::string> transcript(capture::Source& source);

}  // namespace fabscope::test
