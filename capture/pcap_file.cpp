#include "capture/pcap_file.h"

#include <array>
#include <cstdio>
#include <filesystem>
#include <optional>

#include "capture/libpcap.h"
#include "capture/plain_records.h"

namespace fabscope::capture {
namespace {

constexpr std::uint32_t kMicrosecondMagic = 0xa1b2c3d4;
constexpr std::uint32_t kNanosecondMagic = 0xa1b23c4d;

class PcapFile final : public Source {
 public:
  PcapFile(std::string path, std::size_t index) : path_(std::move(path)), index_(index) {}

  bool open() {
    std::error_code error;
    size_ = std::filesystem::file_size(path_, error);
    std::FILE* file = error ? nullptr : std::fopen(path_.c_str(), "rbe");
    if (file == nullptr) return false;
    std::uint32_t magic = 0;
    const bool has_magic = std::fread(&magic, sizeof magic, 1, file) == 1;
    const auto is = [magic](std::uint32_t known) {
      return magic == known || magic == __builtin_bswap32(known);
    };
    std::rewind(file);
    std::array<char, PCAP_ERRBUF_SIZE> reason{};
    if (has_magic && (is(kMicrosecondMagic) || is(kNanosecondMagic))) {
      handle_.reset(
          pcap_fopen_offline_with_tstamp_precision(file, PCAP_TSTAMP_PRECISION_NANO, reason.data()));
    }
    if (!handle_) {
      std::fclose(file);
      return false;
    }
    format_ = {link_of_dlt(pcap_datalink(handle_.get())), false, is(kNanosecondMagic),
               static_cast<std::uint32_t>(pcap_snapshot(handle_.get()))};
    // Earlier versions may have a record's two lengths the other way round.
    if (std::endian::native == std::endian::little && pcap_is_swapped(handle_.get()) == 0 &&
        pcap_major_version(handle_.get()) == 2 && pcap_minor_version(handle_.get()) == 4) {
      plain_.emplace(fileno(file), offset(), format_.nanoseconds ? 1ns : 1us,
                     std::min(format_.snap_length, kWholePacket));
    }
    return true;
  }

  Step next(Frame& frame) override {
    if (!handle_) return Step::end;
    frame.id = {index_, ++records_};
    frame.link = format_.link;
    frame.interface = 0;
    return plain_ && plain_->next(frame) ? Step::frame : next_through_libpcap(frame);
  }

  void stop() override { handle_.reset(); }

  std::optional<double> progress() const override {
    return handle_ ? static_cast<double>(offset()) / static_cast<double>(size_) : 1;
  }

  std::optional<Bookmark> bookmark() const override {
    if (!handle_) return std::nullopt;
    return Bookmark{records_, offset()};
  }

  void seek(Bookmark place) override {
    if (!handle_) return;
    seek_libpcap(place.offset);
    if (plain_) plain_->seek(place.offset);
    records_ = place.records;
  }

 private:
  std::uint64_t libpcap_offset() const {
    return static_cast<std::uint64_t>(std::ftell(pcap_file(handle_.get())));
  }
  void seek_libpcap(std::uint64_t offset) {
    std::fseek(pcap_file(handle_.get()), static_cast<long>(offset), SEEK_SET);
  }
  std::uint64_t offset() const { return plain_ ? plain_->offset() : libpcap_offset(); }

  Step next_through_libpcap(Frame& frame) {
    if (plain_) seek_libpcap(plain_->offset());
    pcap_pkthdr* header = nullptr;
    const u_char* data = nullptr;
    if (const int status = pcap_next_ex(handle_.get(), &header, &data); status != 1) return last_step(status);
    fill(frame, *header, data, 1ns);
    // A file with one odd record tends to have many, and changing over costs a buffer each time.
    plain_.reset();
    return Step::frame;
  }

  Step last_step(int status) {
    const PcapHandle handle = std::move(handle_);
    if (status == PCAP_ERROR_BREAK) return Step::end;
    if (std::feof(pcap_file(handle.get())) != 0) return Step::truncated;
    return fail(fmt::format("{} is damaged at packet {}: {}; copy it again, in binary mode", path_, records_,
                            pcap_geterr(handle.get())));
  }

  std::string path_;
  std::size_t index_;
  std::uintmax_t size_ = 0;
  std::uint64_t records_ = 0;
  PcapHandle handle_;
  std::optional<PlainRecords> plain_;
};

}  // namespace

std::unique_ptr<Source> open_pcap_file(const std::string& path, std::size_t index) {
  auto file = std::make_unique<PcapFile>(path, index);
  return file->open() ? std::move(file) : nullptr;
}

}  // namespace fabscope::capture
