#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "gui/model/filter.h"

namespace fabscope::gui {

/// The heights of one direction's strips, from the top. One with nothing to show has none.
struct Strips {
  int labels = 0;
  int marks = 0;
  int gauge = 0;
  int spans = 0;

  int height() const { return labels + marks + gauge + spans + 4; }
  /// Whether the two parties can have a line of text each.
  bool fits_two_lines(int line) const { return marks + gauge >= 2 * line; }
};

/// One horizontal piece of the timeline.
struct Band {
  enum class Kind : std::uint8_t { global_annotations, global_track, host, direction };

  Kind kind;
  std::size_t index = 0;  ///< of the fleet track, the host group or the lane
  Side side = 0;
  Strips strips = {};
  int top = 0;
  int height = 0;
};

/// Stacks the timeline's bands. Few lanes grow to fill the room; among many, the visible ones are found by
/// binary search.
class LaneLayout {
 public:
  /// `line` is the height of a line of text.
  void arrange(const Document& document, const Matches& matches, int line, int room);
  void toggle(const std::string& host);
  void expand(LaneId lane);
  void expand_all() { collapsed_.clear(); }

  const std::vector<HostGroup>& groups() const { return groups_; }
  bool collapsed(const std::string& host) const { return collapsed_.contains(host); }
  int height() const { return bands_.empty() ? 0 : bands_.back().top + bands_.back().height; }
  /// Those that lie at least partly between the two heights.
  std::span<const Band> between(int top, int bottom) const;
  const Band* at(int y) const;
  const Band* find(LaneId lane, Side side) const;
  const std::vector<Band>& bands() const { return bands_; }

 private:
  void stack(int line, int room);

  std::vector<HostGroup> groups_;
  std::vector<Band> bands_;
  std::set<std::string> collapsed_;
};

}  // namespace fabscope::gui
