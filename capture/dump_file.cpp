#include "capture/dump_file.h"

#include <cerrno>
#include <cstring>
#include <map>
#include <tuple>

#include <wiretap/wtap_opttypes.h>

#include "capture/libpcap.h"
#include "capture/wiretap.h"

namespace fabscope::capture {
namespace {

tl::unexpected<std::string> write_failure(const std::string& path, std::string_view reason) {
  return failure("cannot write {}: {}", path == "-" ? "to standard output" : path, reason);
}

class ClassicDump final : public DumpFile {
 public:
  ClassicDump(std::string path, const Format& format) : path_(std::move(path)), format_(format) {}

  Result<> open() {
    const PcapHandle description(pcap_open_dead_with_tstamp_precision(
        dlt_of_link(format_.link), static_cast<int>(format_.snap_length),
        format_.nanoseconds ? PCAP_TSTAMP_PRECISION_NANO : PCAP_TSTAMP_PRECISION_MICRO));
    dumper_.reset(pcap_dump_open(description.get(), path_.c_str()));
    if (!dumper_) return failure("cannot write {}", pcap_geterr(description.get()));
    return {};
  }

  Result<> write(const Frame& frame) override {
    if (frame.link != format_.link) {
      return write_failure(path_, "the input has several link types; end the name in .pcapng");
    }
    const Duration since_epoch = frame.time.time_since_epoch();
    const pcap_pkthdr header{{since_epoch / 1s, since_epoch % 1s / (format_.nanoseconds ? 1ns : 1us)},
                             static_cast<bpf_u_int32>(frame.data.captured.size()),
                             static_cast<bpf_u_int32>(frame.data.length)};
    pcap_dump(reinterpret_cast<u_char*>(dumper_.get()), &header, frame.data.captured.data());
    size_ += kRecordHeader + header.caplen;
    return status();
  }

  Result<> flush() override {
    pcap_dump_flush(dumper_.get());
    return status();
  }

  Result<> close() override {
    auto flushed = flush();
    dumper_.reset();
    return flushed;
  }

  std::uint64_t size() const override { return size_; }

 private:
  static constexpr std::uint64_t kRecordHeader = 16;

  Result<> status() const {
    if (std::ferror(pcap_dump_file(dumper_.get())) != 0) return write_failure(path_, std::strerror(errno));
    return {};
  }

  std::string path_;
  Format format_;
  std::unique_ptr<pcap_dumper_t, decltype(&pcap_dump_close)> dumper_{nullptr, pcap_dump_close};
  std::uint64_t size_ = sizeof(pcap_file_header);
};

class PcapngDump final : public DumpFile {
 public:
  explicit PcapngDump(std::string path) : path_(std::move(path)) {}
  PcapngDump(const PcapngDump&) = delete;
  PcapngDump& operator=(const PcapngDump&) = delete;
  ~PcapngDump() override {
    if (dumper_ != nullptr) (void)PcapngDump::close();
  }

  Result<> open() {
    start_wiretap();
    // Given no interface, libwiretap makes one up. Given one that it must not copy, it waits for ours.
    wtapng_iface_descriptions_t unread{g_array_set_size(g_array_new(FALSE, TRUE, sizeof(wtap_block_t)), 1)};
    wtap_dump_params parameters{};
    parameters.encap = WTAP_ENCAP_PER_PACKET;
    parameters.tsprec = WTAP_TSPREC_NSEC;
    parameters.idb_inf = &unread;
    parameters.dont_copy_idbs = TRUE;
    const int type = wtap_pcapng_file_type_subtype();
    dumper_ = path_ == "-"
                  ? wtap_dump_open_stdout(type, WTAP_UNCOMPRESSED, &parameters, &code_, &detail_)
                  : wtap_dump_open(path_.c_str(), type, WTAP_UNCOMPRESSED, &parameters, &code_, &detail_);
    g_array_free(unread.interface_data, TRUE);
    return status(dumper_ != nullptr);
  }

  Result<> write(const Frame& frame) override {
    const int encapsulation = encapsulation_of_link(frame.link);
    if (encapsulation == WTAP_ENCAP_UNKNOWN || wtap_encap_requires_phdr(encapsulation) != 0) {
      return write_failure(path_,
                           fmt::format("packet {} has a link type that fabscope cannot store; use editcap",
                                       frame.id.record()));
    }
    // Each input's interfaces stay apart, so that second sightings are still known for what they are.
    const auto [interface, is_new] = interfaces_.try_emplace({frame.id.file(), frame.interface, frame.link},
                                                             static_cast<guint32>(interfaces_.size()));
    if (is_new && !add_interface(encapsulation)) return status(false);

    wtap_rec record{};
    record.rec_type = REC_TYPE_PACKET;
    record.presence_flags = WTAP_HAS_TS | WTAP_HAS_CAP_LEN | WTAP_HAS_INTERFACE_ID;
    record.ts = {frame.time.time_since_epoch() / 1s,
                 static_cast<int>((frame.time.time_since_epoch() % 1s).count())};
    record.tsprec = WTAP_TSPREC_NSEC;
    wtap_packet_header& header = record.rec_header.packet_header;
    header.caplen = static_cast<guint32>(frame.data.captured.size());
    header.len = static_cast<guint32>(frame.data.length);
    header.pkt_encap = encapsulation;
    header.interface_id = interface->second;
    return status(wtap_dump(dumper_, &record, frame.data.captured.data(), &code_, &detail_) != 0);
  }

  Result<> flush() override { return status(wtap_dump_flush(dumper_, &code_) != 0); }

  Result<> close() override {
    return status(wtap_dump_close(std::exchange(dumper_, nullptr), nullptr, &code_, &detail_) != 0);
  }

  std::uint64_t size() const override { return static_cast<std::uint64_t>(wtap_get_bytes_dumped(dumper_)); }

 private:
  bool add_interface(int encapsulation) {
    constexpr guint8 kNanosecondDigits = 9;
    wtap_block_t block = wtap_block_create(WTAP_BLOCK_IF_ID_AND_INFO);
    auto& description = *static_cast<wtapng_if_descr_mandatory_t*>(wtap_block_get_mandatory_data(block));
    description.wtap_encap = encapsulation;
    description.time_units_per_second = std::nano::den;
    description.tsprecision = WTAP_TSPREC_NSEC;
    description.snap_len = kWholePacket;
    wtap_block_add_uint8_option(block, OPT_IDB_TSRESOL, kNanosecondDigits);
    const bool added = wtap_dump_add_idb(dumper_, block, &code_, &detail_) != 0;
    wtap_block_unref(block);
    return added;
  }

  Result<> status(bool succeeded) {
    if (!succeeded) return write_failure(path_, wiretap_error(code_, std::exchange(detail_, nullptr)));
    return {};
  }

  std::string path_;
  wtap_dumper* dumper_ = nullptr;
  std::map<std::tuple<std::size_t, std::uint32_t, LinkType>, guint32> interfaces_;
  int code_ = 0;
  char* detail_ = nullptr;
};

template <typename Dump>
Result<std::unique_ptr<DumpFile>> opened(std::unique_ptr<Dump> dump) {
  if (auto result = dump->open(); !result) return tl::make_unexpected(result.error());
  return dump;
}

}  // namespace

Result<std::unique_ptr<DumpFile>> DumpFile::create(const std::string& path, const Format& format) {
  // Rotation puts a number behind the name.
  const std::string_view stem = std::string_view(path).substr(0, path.find_last_not_of("0123456789") + 1);
  if (format.mixed_links || stem.ends_with(".pcapng")) return opened(std::make_unique<PcapngDump>(path));
  return opened(std::make_unique<ClassicDump>(path, format));
}

}  // namespace fabscope::capture
