#include "dissectors/core/model/frame.h"

namespace fabscope {

void append_extents(Extents whole, std::size_t offset, std::size_t length, std::vector<Extent>& out) {
  for (const Extent& extent : whole) {
    if (length == 0) return;
    if (offset >= extent.length) {
      offset -= extent.length;
      continue;
    }
    const std::size_t taken = std::min<std::size_t>(extent.length - offset, length);
    out.push_back({extent.packet, static_cast<std::uint32_t>(extent.offset + offset),
                   static_cast<std::uint32_t>(taken)});
    length -= taken;
    offset = 0;
  }
}

}  // namespace fabscope
