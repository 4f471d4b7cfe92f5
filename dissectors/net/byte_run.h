#pragma once

#include <vector>

#include "dissectors/core/base/byte_writer.h"
#include "dissectors/core/track/stream.h"

namespace fabscope::net {

/// Copied stream bytes that remember the packets they came in.
class ByteRun {
 public:
  static constexpr std::size_t kPieceMemory = sizeof(Extent) + sizeof(PacketRef);

  /// Appends `length` bytes of `source` from `offset`.
  void append(const StreamBytes& source, std::size_t offset, std::size_t length) {
    ByteWriter(bytes_, ByteOrder::big).bytes(source.bytes.subspan(offset, length));
    append_extents(source.extents, offset, length, extents_);
    while (packets_.size() < extents_.size()) packets_.push_back(source.packet);
  }
  void append(const StreamBytes& source) { append(source, 0, source.bytes.size()); }
  void clear() {
    bytes_.clear();
    extents_.clear();
    packets_.clear();
  }

  /// Calls `visit(piece, offset)` for each run of bytes that lay together in one packet.
  template <typename Visit>
  void for_each_piece(Visit visit) const {
    std::size_t offset = 0;
    for (std::size_t index = 0; index < extents_.size(); offset += extents_[index++].length) {
      visit(piece(index, offset), offset);
    }
  }
  /// `offset` is the sum of the lengths of the pieces before it.
  StreamBytes piece(std::size_t index, std::size_t offset) const {
    return {bytes().subspan(offset, extents_[index].length), {&extents_[index], 1}, packets_[index]};
  }

  Bytes bytes() const { return bytes_; }
  Extents extents() const { return extents_; }
  std::size_t size() const { return bytes_.size(); }
  bool empty() const { return bytes_.empty(); }
  std::size_t memory() const { return bytes_.size() + extents_.size() * kPieceMemory; }

 private:
  Buffer bytes_;
  std::vector<Extent> extents_;
  std::vector<PacketRef> packets_;
};

}  // namespace fabscope::net
