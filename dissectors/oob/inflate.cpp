#include "dissectors/oob/inflate.h"

#define ZLIB_CONST
#include <zlib.h>

namespace fabscope::oob {

std::optional<Buffer> inflate_start(Bytes stream, std::size_t most) {
  Buffer plain(most);
  z_stream zlib = {};
  zlib.next_in = stream.data();
  zlib.avail_in = static_cast<uInt>(stream.size());
  zlib.next_out = plain.data();
  zlib.avail_out = static_cast<uInt>(plain.size());
  if (inflateInit(&zlib) != Z_OK) return std::nullopt;
  const int result = inflate(&zlib, Z_SYNC_FLUSH);
  plain.resize(zlib.total_out);
  inflateEnd(&zlib);
  if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR) return std::nullopt;
  return plain;
}

}  // namespace fabscope::oob
