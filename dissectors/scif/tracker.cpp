#include "dissectors/scif/tracker.h"

#include <algorithm>

#include "dissectors/core/track/publisher.h"
#include "dissectors/scif/fields.h"
#include "dissectors/scif/findings.h"
#include "dissectors/scif/protocol.h"
#include "dissectors/scif/ring.h"
#include "dissectors/scif/summarize.h"

namespace fabscope::scif {
namespace {

std::size_t count_fragments(const Segment& segment) {
  return static_cast<std::size_t>(std::ranges::count_if(
      segment.pending, [](const PendingFragment& entry) { return !entry.fragment.skip(); }));
}

std::string_view state_of(const Segment& segment) {
  if (!segment.defect.empty()) return "corrupt";
  if (segment.full()) return "full";
  return segment.pending.empty() ? "empty" : "in use";
}

std::optional<std::uint32_t> occupancy_figure(const Segment& segment, std::uint32_t Occupancy::*which) {
  return segment.occupancy ? std::optional((*segment.occupancy).*which) : std::nullopt;
}

std::optional<std::string> sequence_gap(const Segment& segment) {
  if (segment.header != Header::sequenced) return std::nullopt;
  std::optional<std::uint32_t> before = segment.last_read_seq;
  for (const auto& [offset, fragment] : segment.pending) {
    if (before && fragment.seq != *before + 1) {
      return fmt::format("the consumer stops at offset {}: that fragment has seq {} where {} is due", offset,
                         fragment.seq, *before + 1);
    }
    before = fragment.seq;
  }
  return std::nullopt;
}

Bytes bytes_of(Bytes memory, const Segment& segment, const PendingFragment& entry) {
  const auto header = static_cast<std::size_t>(segment.header.value_or(Header::plain));
  return memory.subspan(entry.offset, header + entry.fragment.size);
}

class RingTracker final : public Tracker {
 public:
  explicit RingTracker(const TrackerSetup& setup)
      : out_(setup.out), eager_bytes_(setup.settings.get(threshold.eager_bytes)) {
    if (const std::uint32_t chosen = setup.settings.get(threshold.header))
      header_ = static_cast<Header>(chosen);
  }

  Result<> on_dump(Bytes memory, PacketRef dump) override {
    auto segment = read_segment(memory, header_);
    if (!segment) return tl::make_unexpected(segment.error());
    if (last_ && last_->occupancy && segment->occupancy && last_->size != segment->size) {
      return failure("a ring of {} bytes, so not the one of {} bytes before it", segment->size, last_->size);
    }
    if (flow_ == nullptr) {
      flow_ = &out_.open_conversation(protocol(), {"producer", "producer"}, {"consumer", "consumer"}).forward;
    }
    publish_fragments(memory, *segment, dump);
    check_ring(*segment, dump);
    check_progress(memory, *segment, dump);
    dumps_.rows.push_back({dump.id.file() + 1, state_of(*segment), segment->start.offset, segment->end.offset,
                           count_fragments(*segment), occupancy_figure(*segment, &Occupancy::in_use),
                           occupancy_figure(*segment, &Occupancy::contiguous),
                           occupancy_figure(*segment, &Occupancy::after_wrap)});
    last_ = std::move(*segment);
    return {};
  }

  void report(Report& report) const override {
    if (!last_) return;
    Value::List pending;
    Table fragments{"Pending fragments, oldest first", {"Offset", "Size", "Type", "Contents"}};
    for (const auto& [offset, fragment] : last_->pending) {
      if (fragment.skip()) continue;
      pending.emplace_back(Value::Object{{"offset", offset}, {"tag", fragment.tag}, {"size", fragment.size}});
      fragments.rows.push_back({offset, fragment.size,
                                name_of(ob1::kTypeNames, static_cast<std::uint8_t>(fragment.ob1.type)),
                                contents(fragment)});
    }
    report.status(status(pending.size()));
    report.fact("state", state_of(*last_));
    report.fact("size", last_->size);
    report.fact("start", last_->start.offset);
    report.fact("end", last_->end.offset);
    report.fact("sequenced", last_->header ? Value(last_->header == Header::sequenced) : Value());
    report.fact("in_use", occupancy_figure(*last_, &Occupancy::in_use));
    report.fact("contiguous_free", occupancy_figure(*last_, &Occupancy::contiguous));
    report.fact("free_after_wrap", occupancy_figure(*last_, &Occupancy::after_wrap));
    report.fact("pending", std::move(pending));
    report.table(dumps_);
    report.table(std::move(fragments));
  }

 private:
  /// The flow counts the last dump alone, since a fragment may be pending in several.
  void publish_fragments(Bytes memory, const Segment& segment, PacketRef dump) {
    flow_->types.clear();
    flow_->bytes = 0;
    for (const PendingFragment& entry : segment.pending) {
      if (entry.fragment.skip()) continue;
      const Bytes bytes = bytes_of(memory, segment, entry);
      const auto type = static_cast<std::uint8_t>(entry.fragment.ob1.type);
      flow_->count(type, bytes.size(), dump.time);
      if (!out_.needs().messages) continue;
      const Extent extent{dump.id, entry.offset, static_cast<std::uint32_t>(bytes.size())};
      Readings readings;
      readings.add(field.offset, entry.offset);
      out_.publish(*flow_, {&protocol(),
                            type,
                            {},
                            dump,
                            Payload::whole(bytes),
                            {&extent, 1},
                            Context::of(segment.header.value_or(Header::plain)),
                            readings.view()});
    }
  }

  void set_condition(const FindingKind& kind, bool holds, PacketRef dump, std::string evidence) {
    if (!holds) return out_.clear(kind, *flow_);
    out_.open(kind, *flow_, dump, std::move(evidence));
  }

  void check_ring(const Segment& segment, PacketRef dump) {
    set_condition(finding.corrupt, !segment.defect.empty(), dump, segment.defect);
    const auto gap = sequence_gap(segment);
    set_condition(finding.sequence_gap, gap.has_value(), dump, gap.value_or(""));
    if (!segment.defect.empty()) return;
    // A gap that has gone was a header still crossing the bus.
    out_.downgrade(finding.sequence_gap, *flow_, Severity::note);

    set_condition(finding.ring_full, segment.full(), dump,
                  fmt::format("all {} bytes are in use, by {}", segment.occupancy->in_use,
                              counted(count_fragments(segment), "fragment")));
    const std::uint32_t largest = std::max(segment.occupancy->contiguous, segment.occupancy->after_wrap);
    const std::uint32_t needed =
        eager_bytes_ + static_cast<std::uint32_t>(segment.header.value_or(Header::plain));
    set_condition(
        finding.nearly_full, !segment.full() && largest < needed, dump,
        fmt::format("the largest free run has {} bytes, and an eager fragment needs {}", largest, needed));
  }

  void check_progress(Bytes memory, const Segment& segment, PacketRef dump) {
    if (!segment.defect.empty()) return;
    const Bytes oldest =
        segment.pending.empty() ? Bytes() : bytes_of(memory, segment, segment.pending.front());
    // `start` has the same value again after two laps, so compare the fragment there too.
    unmoved_ = read_position_ && read_position_->start == segment.start &&
               std::ranges::equal(read_position_->oldest, oldest);
    if (!unmoved_) {
      out_.clear(finding.stuck_consumer, *flow_);
      out_.downgrade(finding.stuck_consumer, *flow_, Severity::warning);  // it reads again
      read_position_.reset();
      if (!oldest.empty())
        read_position_ = {segment.start, {oldest.begin(), oldest.end()}, segment.occupancy->in_use, dump};
      return;
    }
    if (!segment.full() && segment.occupancy->in_use <= read_position_->in_use) return;
    const std::string producer =
        segment.full()
            ? "the ring is full, so the producer is blocked"
            : fmt::format("the producer added {} bytes", segment.occupancy->in_use - read_position_->in_use);
    out_.open(
        finding.stuck_consumer, *flow_, read_position_->since,
        fmt::format(
            "the consumer read nothing between dumps {} and {}: start stays at {} with {} pending, and {}",
            read_position_->since.id.file() + 1, dump.id.file() + 1, segment.start.offset,
            counted(count_fragments(segment), "fragment"), producer));
  }

  std::string status(std::size_t pending) const {
    if (pending == 0) return "nothing is pending";
    return fmt::format("the ring {} {}{}", last_->full() ? "is full with" : "holds",
                       counted(pending, "fragment"),
                       unmoved_                  ? ", and neither side moved between the dumps"
                       : dumps_.rows.size() == 1 ? ", and only a second dump can show whether it drains"
                                                 : "");
  }

  /// The first dump that showed the consumer where it is now, with something to read.
  struct ReadPosition {
    Position start;
    std::vector<std::uint8_t> oldest;
    std::uint32_t in_use;
    PacketRef since;
  };

  Publisher& out_;
  std::uint32_t eager_bytes_;
  std::optional<Header> header_;
  Flow* flow_ = nullptr;
  std::optional<Segment> last_;
  std::optional<ReadPosition> read_position_;
  bool unmoved_ = false;
  Table dumps_{"SCIF ring",
               {"Dump", "State", "Start", "End", "Pending", "In use", "Free at end", "Free after wrap"}};
};

}  // namespace

std::unique_ptr<Tracker> make_tracker(const TrackerSetup& setup) {
  return std::make_unique<RingTracker>(setup);
}

}  // namespace fabscope::scif
