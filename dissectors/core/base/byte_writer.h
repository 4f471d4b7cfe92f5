#pragma once

#include <cstring>
#include <vector>

#include "dissectors/core/base/bytes.h"

namespace fabscope {

using Buffer = std::vector<std::uint8_t>;

/// The encoders' counterpart of Cursor: appends to a buffer that the caller can reuse.
class ByteWriter {
 public:
  ByteWriter(Buffer& buffer, ByteOrder order) : buffer_(buffer), order_(order) {}

  ByteWriter& u8(std::uint8_t value) { return write(value); }
  ByteWriter& u16(std::uint16_t value) { return write(value); }
  ByteWriter& u32(std::uint32_t value) { return write(value); }
  ByteWriter& u64(std::uint64_t value) { return write(value); }
  ByteWriter& f32(float value) { return write(std::bit_cast<std::uint32_t>(value)); }
  ByteWriter& zeros(std::size_t count) {
    buffer_.resize(buffer_.size() + count);
    return *this;
  }
  [[gnu::noinline]] ByteWriter& bytes(Bytes bytes) {
    buffer_.insert(buffer_.end(), bytes.begin(), bytes.end());
    return *this;
  }
  ByteWriter& text(std::string_view text) { return bytes(as_bytes(text)); }
  /// Text cut or NUL-padded to `slot` bytes.
  ByteWriter& padded_text(std::string_view value, std::size_t slot) {
    value = value.substr(0, slot);
    return text(value).zeros(slot - value.size());
  }

  /// Overwrites a value written before, such as a length that was not yet known.
  template <typename T>
  void patch(std::size_t offset, T value) {
    value = reorder(value, order_);
    std::memcpy(buffer_.data() + offset, &value, sizeof value);
  }

  void set_order(ByteOrder order) { order_ = order; }
  std::size_t size() const { return buffer_.size(); }

 private:
  template <typename T>
  ByteWriter& write(T value) {
    value = reorder(value, order_);
    return bytes({reinterpret_cast<const std::uint8_t*>(&value), sizeof value});
  }

  Buffer& buffer_;
  ByteOrder order_;
};

}  // namespace fabscope
