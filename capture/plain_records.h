#pragma once

#include <vector>

#include <unistd.h>

#include "dissectors/core/model/cursor.h"
#include "dissectors/core/model/frame.h"

namespace fabscope::capture {

/// Gives the ordinary records of a pcap file in place. libpcap makes two fread() calls and a copy for each,
/// which is a fifth of a summary's time. It stops before a record that is cut, damaged or very long.
class PlainRecords {
 public:
  /// `fraction` is the unit of the file's subseconds. The descriptor is only borrowed.
  PlainRecords(int descriptor, std::uint64_t offset, Duration fraction, std::uint32_t snap_length)
      : descriptor_(descriptor), offset_(offset), fraction_(fraction), snap_length_(snap_length) {}

  /// Sets the frame's bytes and time.
  bool next(Frame& frame) { return take(frame) || (refill() && take(frame)); }

  /// Of the next record.
  std::uint64_t offset() const { return offset_; }
  void seek(std::uint64_t offset) {
    offset_ = offset;
    unread_ = {};
  }

 private:
  static constexpr std::size_t kHeader = 16;

  bool take(Frame& frame) {
    Cursor in(Payload::whole(unread_), ByteOrder::little);
    if (!in.has(kHeader)) return false;
    const std::chrono::seconds seconds(in.u32());
    const std::int64_t subseconds = static_cast<std::int32_t>(in.u32());
    const std::uint32_t captured = in.u32();
    const std::uint32_t length = in.u32();
    if (captured > snap_length_ || !in.has(captured)) return false;
    frame.data = {unread_.subspan(kHeader, captured), length};
    frame.time = Time(seconds + subseconds * fraction_);
    unread_ = unread_.subspan(kHeader + captured);
    offset_ += kHeader + captured;
    return true;
  }

  bool refill() {
    const ssize_t got = pread(descriptor_, buffer_.data(), buffer_.size(), static_cast<off_t>(offset_));
    unread_ = Bytes(buffer_).first(static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
    return got > 0;
  }

  int descriptor_;
  std::uint64_t offset_;
  Duration fraction_;
  std::uint32_t snap_length_;
  std::vector<std::uint8_t> buffer_ = std::vector<std::uint8_t>(256 << 10);
  Bytes unread_;
};

}  // namespace fabscope::capture
