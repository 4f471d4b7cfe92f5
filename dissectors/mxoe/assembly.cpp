#include "dissectors/mxoe/assembly.h"

#include <algorithm>

#include "dissectors/mxoe/findings.h"

namespace fabscope::mxoe {

void append_extents_of(Payload part, const Datagram& frame, std::vector<Extent>& out) {
  if (part.captured.empty()) return;
  const auto offset = static_cast<std::size_t>(part.captured.data() - frame.payload.captured.data());
  append_extents(frame.extents, offset, part.captured.size(), out);
}

void Assembly::add(std::uint64_t position, std::uint64_t span, Payload part, const Datagram& frame) {
  const std::size_t cost = part.captured.size() + sizeof(Piece) + sizeof(Extent);
  if (store_.used_ + cost > limit.held_bytes.cap) return store_.out_.limit_reached(limit.held_bytes);
  store_.used_ += cost;
  charged_ += cost;

  const std::size_t first_extent = extents_.size();
  append_extents_of(part, frame, extents_);
  pieces_.push_back({position, span, bytes_.size(), part.captured.size(), first_extent,
                     extents_.size() - first_extent, part.cut()});
  bytes_.insert(bytes_.end(), part.captured.begin(), part.captured.end());
}

Assembly::Joined Assembly::join() {
  std::ranges::sort(pieces_, {}, &Piece::position);
  store_.bytes_.clear();
  store_.extents_.clear();
  std::uint64_t next = 0;
  for (const Piece& piece : pieces_) {
    if (piece.position != next) break;
    next += piece.span;
    ByteWriter(store_.bytes_, ByteOrder::big).bytes(Bytes(bytes_).subspan(piece.start, piece.size));
    for (const Extent& extent : Extents(extents_).subspan(piece.first_extent, piece.extents)) {
      store_.extents_.push_back(extent);
    }
    if (piece.cut) break;
  }
  return {store_.bytes_, store_.extents_};
}

void Assembly::clear() {
  store_.used_ -= std::exchange(charged_, 0);
  pieces_.clear();
  bytes_.clear();
  extents_.clear();
}

}  // namespace fabscope::mxoe
