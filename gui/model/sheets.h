#pragma once

#include <vector>

#include "gui/model/filter.h"

namespace fabscope::gui {

/// A table, and where each of its rows leads.
struct Sheet {
  struct Target {
    FlowId flow = 0;
    PacketId packet = {};
  };

  Table table;
  std::vector<Target> targets = {};  ///< by row; empty if they lead nowhere
};

/// The summary as tables: those that span protocols, each protocol's own, its flows, then waits and open
/// operations. None is empty.
std::vector<Sheet> make_sheets(const Document& document, const Matches& matches);

}  // namespace fabscope::gui
