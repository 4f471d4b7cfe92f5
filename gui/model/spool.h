#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "dissectors/core/base/bytes.h"

namespace fabscope::gui {

/// Append-only storage in unlinked temporary files, for data that is needed only on demand. Only their owner
/// can read them.
class Spool {
 public:
  Spool() = default;
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool();

  /// Room for up to `count` bytes at the end; commit() says where the writing stopped.
  std::uint8_t* reserve(std::size_t count) {
    if (tail_.size() - used_ < count) [[unlikely]] {
      make_room(count);
    }
    return tail_.data() + used_;
  }
  void commit(const std::uint8_t* end) { used_ = static_cast<std::size_t>(end - tail_.data()); }

  /// At most `count` bytes, valid until the next call. Empty if they were discarded or cannot be read.
  Bytes read(std::uint64_t offset, std::size_t count) const;
  /// Gives the space before `offset` back to the file system.
  void discard_before(std::uint64_t offset);

  std::uint64_t size() const { return written_ + used_; }
  std::uint64_t kept() const { return size() - discarded_; }
  /// Set once a write has failed. What follows then stays in memory, so the caller must stop soon.
  const std::string& error() const { return error_; }

 private:
  void make_room(std::size_t count);
  bool write_tail();

  std::map<std::uint64_t, int> files_;  ///< descriptors, by the offset at which each begins
  std::uint64_t written_ = 0;
  std::uint64_t discarded_ = 0;
  std::vector<std::uint8_t> tail_;
  std::size_t used_ = 0;
  std::string error_;

  mutable std::vector<std::uint8_t> window_;
  mutable std::uint64_t window_offset_ = 0;
};

}  // namespace fabscope::gui
