#include "dissectors/analyzer.h"

#include <algorithm>
#include <array>

#include "dissectors/core/model/capture_protocol.h"
#include "dissectors/core/report/summary_builder.h"
#include "dissectors/net/peek.h"
#include "dissectors/net/streams.h"
#include "dissectors/net/unwrapper.h"
#include "dissectors/registry.h"

namespace fabscope {

class Analyzer::Engine final : private net::Unwrapper::Receiver {
 public:
  Engine(Sink& sink, AnalyzerOptions options)
      : options_(std::move(options)),
        sink_(sink),
        out_(sink),
        unwrapper_(out_, *this),
        streams_(out_, [this](const Datagram& segment) { return forced_tracker(segment); }) {
    for (const Protocol* protocol : protocols()) {
      if (protocol->make_tracker == nullptr) continue;
      trackers_.push_back({protocol, protocol->make_tracker({out_, options_.settings})});
      for (const Carrier carrier : protocol->carriers) {
        routes_[static_cast<std::size_t>(carrier)].push_back(
            {protocol->ethertype, trackers_.back().tracker.get()});
        if (carrier == Carrier::tcp) streams_.add(*trackers_.back().tracker);
      }
    }
    connect_trackers();
  }

  void feed(const Frame& frame) {
    if (out_.needs().frames) sink_.on_frame(frame);
    const PacketRef packet{frame.id, std::max(timeline_.advance(frame.time), out_.now())};
    if (packets_++ == 0) first_time_ = packet.time;
    out_.begin_frame(packet);
    if (frame.time < last_stamp_) [[unlikely]] {
      note_step_back(frame);
    }
    last_stamp_ = frame.time;
    unwrapper_.unwrap(frame, packet);
  }

  void expect(const Frame& frame) {
    const auto glimpse = net::peek_udp(frame);
    if (!glimpse) return;
    for (const Route& route : routes_[static_cast<std::size_t>(Carrier::udp)])
      route.tracker->expect(*glimpse);
  }

  bool crowded() const {
    constexpr std::size_t kFlowsInCache = 1024;
    return out_.flows().size() > kFlowsInCache;
  }

  Result<> feed_dump(const Frame& dump) {
    out_.begin_frame({dump.id, std::max(dump.time, out_.now())});
    Result<> read = failure("no protocol reads memory dumps");
    for (const Tracked& entry : trackers_) {
      if (!read && entry.protocol->reads_dumps)
        read = entry.tracker->on_dump(dump.data.captured, out_.packet());
    }
    if (read && dumps_++ == 0) first_time_ = out_.now();
    return read;
  }

  void tick(Time clock) { out_.advance(std::max(timeline_.idle_until(clock), out_.now())); }

  void note_drops(std::uint64_t packets) {
    drops_ += packets;
    out_.advance(out_.now());
    const FindingKind& kind = capture::finding.kernel_drops;
    out_.open(kind, {}, out_.packet(), fmt::format("the kernel dropped {}", counted(drops_, "packet")));
    out_.clear(kind, {});
  }

  void note_truncation(PacketId record) {
    const std::string name =
        record.file() < options_.files.size() ? options_.files[record.file()] : "the file";
    out_.advance(out_.now());
    out_.raise(capture::finding.truncated_file, {}, {record, out_.now()},
               [&] { return fmt::format("{} ends inside packet {}", escaped(name), record.record()); });
  }

  void finish() {
    out_.advance(out_.now());
    unwrapper_.finish();
    streams_.finish();
    for (const Tracked& entry : trackers_) entry.tracker->finish();
    if (!options_.alignment) return;
    for (const Limit* reached : options_.alignment->limits_reached) out_.limit_reached(*reached);
  }

  Summary summary() const {
    SummaryBuilder builder(
        out_, {packets_, unwrapper_.duplicates(), unwrapper_.incomplete_datagrams(), first_time_, out_.now(),
               options_.files, timeline_, dumps_, drops_, options_.alignment});
    for (const Tracked& entry : trackers_) builder.add(*entry.protocol, *entry.tracker);
    return std::move(builder).build();
  }

  const Timeline& timeline() const { return timeline_; }
  std::uint64_t duplicates() const { return unwrapper_.duplicates(); }

 private:
  struct Tracked {
    const Protocol* protocol;
    std::unique_ptr<Tracker> tracker;
  };
  struct Route {
    std::uint16_t ethertype;
    Tracker* tracker;
  };

  void connect_trackers() {
    std::vector<Tracker*> all;
    all.reserve(trackers_.size());
    for (const Tracked& entry : trackers_) all.push_back(entry.tracker.get());
    const Trackers trackers(std::move(all));
    for (const Tracked& entry : trackers_) entry.tracker->connect(trackers);
  }

  Tracker* tracker_of(const Protocol* protocol) const {
    const auto found = std::ranges::find(trackers_, protocol, &Tracked::protocol);
    return found == trackers_.end() ? nullptr : found->tracker.get();
  }

  Tracker* forced_tracker(const Datagram& datagram) const {
    for (const DecodeAs& rule : options_.decode_as) {
      if (rule.carrier != datagram.carrier) continue;
      if (rule.carrier == Carrier::ether
              ? rule.number == datagram.ethertype
              : rule.number == datagram.src.port || rule.number == datagram.dst.port) {
        return tracker_of(rule.protocol);
      }
    }
    return nullptr;
  }

  bool offer(const Datagram& datagram) {
    if (Tracker* forced = forced_tracker(datagram)) return forced->on_datagram(datagram, true);
    for (const Route& route : routes_[static_cast<std::size_t>(datagram.carrier)]) {
      if (datagram.carrier == Carrier::ether && route.ethertype != datagram.ethertype) continue;
      if (route.tracker->on_datagram(datagram, false)) return true;
    }
    return false;
  }

  void on_datagram(const Datagram& datagram) override {
    const bool claimed = offer(datagram);
    if (datagram.payload.cut() && (claimed || datagram.carrier != Carrier::ether)) note_cut(datagram);
  }

  void on_segment(const net::Segment& segment) override {
    if (segment.data.payload.cut()) note_cut(segment.data);
    streams_.on_segment(segment);
  }

  void on_unreachable(const Unreachable& error) override {
    if (error.carrier == Carrier::tcp) return streams_.on_unreachable(error);
    for (const Route& route : routes_[static_cast<std::size_t>(error.carrier)])
      route.tracker->on_unreachable(error);
  }

  void note_cut(const Datagram& datagram) {
    out_.raise(capture::finding.snap_length, whole_capture_, datagram.packet, [&] {
      return fmt::format("the capture kept {} of {} payload bytes (packet {})",
                         datagram.payload.captured.size(), datagram.payload.length,
                         datagram.packet.id.record());
    });
  }

  void note_step_back(const Frame& frame) {
    if (frame.time <= Time()) return;
    const Duration step = last_stamp_ - frame.time;
    const auto evidence = [&] {
      return fmt::format("packet {} is stamped {} before the one ahead of it", frame.id.record(),
                         duration_text(step));
    };
    out_.raise(capture::finding.time_went_back, whole_capture_, out_.packet(), evidence,
               step < Timeline::kClockStep ? Severity::note : Severity::warning);
  }

  AnalyzerOptions options_;
  Sink& sink_;
  Publisher out_;
  Timeline timeline_;
  net::Unwrapper unwrapper_;
  net::Streams streams_;
  std::vector<Tracked> trackers_;
  std::array<std::vector<Route>, 4> routes_;  // by Carrier
  const Subject whole_capture_;
  std::uint64_t packets_ = 0;
  std::uint64_t dumps_ = 0;
  std::uint64_t drops_ = 0;
  Time first_time_;
  Time last_stamp_;
};

Analyzer::Analyzer(Sink& sink, AnalyzerOptions options)
    : engine_(std::make_unique<Engine>(sink, std::move(options))) {}
Analyzer::~Analyzer() = default;

void Analyzer::feed(const Frame& frame) { engine_->feed(frame); }
void Analyzer::feed(std::span<const Frame> frames) {
  for (const Frame& frame : frames) engine_->feed(frame);
}
void Analyzer::expect(const Frame& frame) { engine_->expect(frame); }
bool Analyzer::crowded() const { return engine_->crowded(); }
Result<> Analyzer::feed_dump(const Frame& dump) { return engine_->feed_dump(dump); }
void Analyzer::tick(Time clock) { engine_->tick(clock); }
void Analyzer::note_drops(std::uint64_t packets) { engine_->note_drops(packets); }
void Analyzer::note_truncation(PacketId record) { engine_->note_truncation(record); }
void Analyzer::finish() { engine_->finish(); }
Summary Analyzer::summary() const { return engine_->summary(); }
const Timeline& Analyzer::timeline() const { return engine_->timeline(); }
std::uint64_t Analyzer::duplicates() const { return engine_->duplicates(); }

}  // namespace fabscope
