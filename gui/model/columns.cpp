#include "gui/model/columns.h"

namespace fabscope::gui {
namespace {

class Grid {
 public:
  explicit Grid(const Scale& scale)
      : from_(scale.range.from),
        count_(static_cast<std::size_t>(std::max(scale.width, 0.0) / Columns::kWidth) + 1),
        per_nanosecond_(1 / (scale.nanoseconds_a_pixel() * Columns::kWidth)),
        step_(scale.duration(Columns::kWidth)) {}

  std::size_t count() const { return count_; }
  Duration step() const { return step_; }
  std::size_t column(Time time) const {
    const double exact = static_cast<double>((time - from_).count()) * per_nanosecond_;
    return static_cast<std::size_t>(std::clamp(exact, 0.0, static_cast<double>(count_ - 1)));
  }

 private:
  Time from_;
  std::size_t count_;
  double per_nanosecond_;
  Duration step_;
};

}  // namespace

Columns::Columns(const Lane& lane, const Scale& scale) {
  const Grid grid(scale);
  cells.resize(grid.count());
  // A gauge is in every row, but an acknowledgement only in those of the other side.
  const SlidingVector<Row>& all = lane.rows.items();
  if (const std::uint64_t inside = lane.row_at(scale.range.from); inside > all.first()) {
    before = lane.digest({all[all.first()].time, all[inside - 1].time});
  }
  lane.rows.visit(
      scale.range,
      [&](const RowDigest& digest) {
        if (digest.extent.length() > grid.step() || !scale.range.contains(digest.extent)) return false;
        cells[grid.column(digest.extent.middle())].add(digest);
        return true;
      },
      [&](std::uint64_t, const Row& row) { cells[grid.column(row.time)].add(row); });
}

StallColumns::StallColumns(const Scale& whole) : scale(whole), cells(Grid(whole).count()) {}

StallColumns::StallColumns(const Scale& whole, const Lane& lane, Side side, Time now) : StallColumns(whole) {
  for (const Wait& wait : lane.annotations.stalls) {
    if (lane.side_of(wait) == side) add(wait, now);
  }
}

void StallColumns::add(const Wait& wait, Time now) {
  const Interval stall{wait.since.time, wait.ended.value_or(now)};
  if (!scale.range.overlaps(stall)) return;
  const Grid grid(scale);
  for (std::size_t column = grid.column(stall.from); column <= grid.column(stall.to); ++column) {
    cells[column] = std::max(cells[column], {wait.severity});
  }
}

SpanColumns::SpanColumns(const Track& track, const Scale& scale) {
  constexpr std::size_t kMaxWide = 400;
  const Grid grid(scale);
  busy.resize(grid.count());
  if (!track.ended) return;

  std::vector<int> edges(grid.count() + 1);
  const auto cover = [&](Interval extent) {
    ++edges[grid.column(extent.from)];
    --edges[grid.column(extent.to) + 1];
  };
  const Duration narrow = 2 * grid.step();
  track.ended->visit(
      scale.range,
      [&](const SpanDigest& digest) {
        const bool enough = digest.extent.length() <= narrow;
        if (enough) cover(digest.extent);
        return enough;
      },
      [&](std::uint64_t, const Span& span) {
        if (span.extent().length() > narrow && wide.size() < kMaxWide) return wide.push_back(span);
        cover(span.extent());
      });
  int depth = 0;
  for (std::size_t column = 0; column < busy.size(); ++column) busy[column] = (depth += edges[column]) > 0;
}

}  // namespace fabscope::gui
