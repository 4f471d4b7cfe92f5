#include "gui/views/lane_layout.h"

namespace fabscope::gui {
namespace {

bool has_labels(const Lane& lane, Side side) {
  const auto marked = [side](const FindingMarker& marker) {
    return marker.side == side && marker.severity > Severity::note;
  };
  const auto stalled = [&](const Wait& wait) { return lane.side_of(wait) == side; };
  return std::ranges::any_of(lane.annotations.stalls, stalled) ||
         std::ranges::any_of(lane.annotations.markers, marked);
}

}  // namespace

void LaneLayout::arrange(const Document& document, const Matches& matches, int line, int room) {
  const int label = line + 7;
  groups_ = group_lanes(document, matches);
  bands_.clear();

  const std::vector<FindingMarker>& markers = document.global_annotations().markers;
  if (!markers.empty()) {
    const auto alarms = std::ranges::count_if(
        markers, [](const FindingMarker& marker) { return marker.severity > Severity::note; });
    const int rows = static_cast<int>(std::clamp<std::ptrdiff_t>(alarms, 1, 3));
    bands_.push_back({Band::Kind::global_annotations, 0, 0, {.labels = rows * label}});
  }
  for (std::size_t track = 0; track < document.global_tracks().size(); ++track) {
    bands_.push_back({Band::Kind::global_track, track, 0, {.spans = label}});
  }
  for (std::size_t group = 0; group < groups_.size(); ++group) {
    bands_.push_back({Band::Kind::host, group, 0, {.labels = line + 2}});
    if (collapsed(groups_[group].host)) continue;
    for (const LaneId id : groups_[group].lanes) {
      const Lane& lane = document.lanes()[id];
      for (const Side side : {0U, 1U}) {
        const Direction& direction = lane.sides[side];
        bands_.push_back(
            {Band::Kind::direction,
             id,
             side,
             {has_labels(lane, side) ? label : 0, line, direction.gauge != nullptr ? 2 * line : 0,
              direction.operations.empty() ? 0 : line}});
      }
    }
  }
  stack(line, room);
}

void LaneLayout::stack(int line, int room) {
  // Spare height goes to marks and gauges, and mostly to the gauges of lanes with findings.
  const auto weight_of = [](const Band& band, int Strips::*strip) {
    const int share = strip == &Strips::gauge ? (band.strips.labels > 0 ? 12 : 3) : 1;
    return band.strips.*strip > 0 ? share : 0;
  };
  int total_weight = 0;
  for (const Band& band : bands_) {
    room -= band.strips.height();
    total_weight += weight_of(band, &Strips::marks) + weight_of(band, &Strips::gauge);
  }
  const double unit = std::clamp(static_cast<double>(room) / std::max(total_weight, 1), 0.0, 1.4 * line);

  int top = 0;
  for (Band& band : bands_) {
    for (const auto strip : {&Strips::marks, &Strips::gauge}) {
      band.strips.*strip += static_cast<int>(unit * weight_of(band, strip));
    }
    band.top = top;
    top += band.height = band.strips.height();
  }
}

void LaneLayout::toggle(const std::string& host) {
  if (collapsed_.erase(host) == 0) collapsed_.insert(host);
}

void LaneLayout::expand(LaneId lane) {
  for (const HostGroup& group : groups_) {
    if (std::ranges::find(group.lanes, lane) != group.lanes.end()) collapsed_.erase(group.host);
  }
}

std::span<const Band> LaneLayout::between(int top, int bottom) const {
  return {
      std::ranges::partition_point(bands_, [top](const Band& band) { return band.top + band.height <= top; }),
      std::ranges::partition_point(bands_,
                                   [&](const Band& band) { return band.top <= std::max(top, bottom); })};
}

const Band* LaneLayout::at(int y) const {
  const std::span<const Band> found = between(y, y);
  return found.empty() ? nullptr : found.data();
}

const Band* LaneLayout::find(LaneId lane, Side side) const {
  const auto found = std::ranges::find_if(bands_, [&](const Band& band) {
    return band.kind == Band::Kind::direction && band.index == lane && band.side == side;
  });
  return found == bands_.end() ? nullptr : &*found;
}

}  // namespace fabscope::gui
