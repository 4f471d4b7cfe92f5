// The format is that of pcap-savefile(5).
#include "capture/pcap_file.h"

#include <climits>

#include "capture/in_place_file.h"
#include "capture/libpcap.h"
#include "dissectors/core/model/cursor.h"

namespace fabscope::capture {
namespace {

class PcapFile final : public InPlaceFile {
 public:
  PcapFile(std::unique_ptr<FileBuffer> file, std::size_t index) : InPlaceFile(std::move(file), index) {}

  bool read_header() {
    if (!file_->fill(kFileHeader).value_or(false)) return false;
    order_ = file_->unread()[0] == kMicrosecondMagic >> 24 ? ByteOrder::big : ByteOrder::little;
    Cursor in(Payload::whole(file_->unread()), order_);
    const std::uint32_t magic = in.u32();
    if (magic != kMicrosecondMagic && magic != kNanosecondMagic) return false;
    // Earlier versions may have a record's two lengths the other way round.
    if (in.u16() != PCAP_VERSION_MAJOR || in.u16() != PCAP_VERSION_MINOR) return false;
    in.skip(8);
    const std::uint32_t snap_length = in.u32();
    format_.snap_length = snap_length == 0 || snap_length > INT_MAX ? kWholePacket : snap_length;
    format_.link = link_of_dlt(static_cast<std::uint16_t>(in.u32()));  // the upper half tells of the FCS
    format_.nanoseconds = magic == kNanosecondMagic;
    for (Frame& frame : frames_) frame.link = format_.link;
    file_->consume(kFileHeader);
    return true;
  }

  std::optional<Bookmark> bookmark(const Frame& frame) const override {
    return Bookmark{frame.id.record(), file_->offset_of(frame.data.captured.data()) - kRecordHeader};
  }

  void seek(Bookmark place) override {
    file_->seek(place.offset);
    records_ = place.record - 1;
    ended_ = false;
  }

 private:
  static constexpr std::uint32_t kMicrosecondMagic = 0xa1b2c3d4;
  static constexpr std::uint32_t kNanosecondMagic = 0xa1b23c4d;
  static constexpr std::size_t kFileHeader = 24;
  static constexpr std::size_t kRecordHeader = 16;

  Result<Parsed> parse() override {
    const std::size_t frames =
        order_ == ByteOrder::little ? take<ByteOrder::little>() : take<ByteOrder::big>();
    if (frames > 0) return Parsed{frames};
    if (file_->unread().size() < kRecordHeader) return Parsed{0, kRecordHeader};
    const std::uint32_t captured = Cursor(Payload::whole(file_->unread()).from(8), order_).u32();
    if (captured > kWholePacket) {
      return failure("invalid packet capture length {}, bigger than snaplen of {}", captured,
                     std::min(format_.snap_length, kWholePacket));
    }
    return Parsed{0, kRecordHeader + captured};
  }

  template <ByteOrder Order>
  std::size_t take() {
    const Duration fraction = format_.nanoseconds ? 1ns : 1us;
    const std::uint32_t snap_length = format_.snap_length;
    const std::uint64_t first_id = PacketId(index_, records_ + 1).bits();
    Bytes rest = file_->unread();
    std::size_t count = 0;
    for (; count < kBatchFrames && rest.size() >= kRecordHeader; ++count) {
      Cursor in(Payload::whole(rest.first<kRecordHeader>()), Order);
      const std::chrono::seconds seconds(in.u32());
      const std::int64_t subseconds = static_cast<std::int32_t>(in.u32());
      const std::uint32_t captured = in.u32();
      if (captured > kWholePacket || kRecordHeader + captured > rest.size()) break;
      Frame& frame = frames_[count];
      // As libpcap does, it drops what a record holds past the file's snap length.
      frame.data = {rest.subspan(kRecordHeader, std::min(captured, snap_length)), in.u32()};
      frame.time = Time(seconds + subseconds * fraction);
      frame.id = PacketId::from_bits(first_id + count);
      rest = rest.subspan(kRecordHeader + captured);
    }
    records_ += count;
    file_->consume(file_->unread().size() - rest.size());
    return count;
  }

  ByteOrder order_ = ByteOrder::little;
};

}  // namespace

std::unique_ptr<Source> open_pcap_file(const std::string& path, std::size_t index, ReadBudget budget) {
  auto buffer = FileBuffer::open(path, budget);
  if (!buffer) return nullptr;
  auto file = std::make_unique<PcapFile>(std::move(buffer), index);
  return file->read_header() ? std::move(file) : nullptr;
}

}  // namespace fabscope::capture
