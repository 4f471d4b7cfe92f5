#pragma once

#include <vector>

#include "gui/model/filter.h"

namespace fabscope::gui {

/// A table whose rows link to a flow or a packet.
struct LinkedTable {
  struct Target {
    FlowId flow = 0;
    PacketId packet = {};
  };

  Table table;
  std::vector<Target> targets = {};  ///< by row; empty if the rows have no links
};

/// The summary as tables: those that span protocols, each protocol's own, its flows, then waits and open
/// operations. None is empty.
std::vector<LinkedTable> make_linked_tables(const Document& document, const Matches& matches);

}  // namespace fabscope::gui
