#pragma once

#include <memory>
#include <string>

#include "capture/source.h"

namespace fabscope::capture {

/// One capture file being written. Call close(): only it can say that the last bytes reached the disk.
class DumpFile {
 public:
  /// pcapng if the link types are mixed or the name says so, else classic pcap. "-" is standard output.
  static Result<std::unique_ptr<DumpFile>> create(const std::string& path, const Format& format);

  virtual ~DumpFile() = default;
  virtual Result<> write(const Frame& frame) = 0;
  virtual Result<> flush() = 0;
  virtual Result<> close() = 0;
  virtual std::uint64_t size() const = 0;
};

}  // namespace fabscope::capture
