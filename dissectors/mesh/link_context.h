#pragma once

#include <array>
#include <functional>

#include "dissectors/core/track/stream.h"
#include "dissectors/mesh/fleet_table.h"

namespace fabscope::mesh {

/// The first FIN or RST of a link.
struct Close {
  Side side;
  PacketRef packet;
  bool reset;
};

/// What the parts of one Link share: its connection, its flows, and who is at its ends.
struct LinkContext {
  LinkContext(const StreamReader& stream, Publisher& publisher, const Config& settings,
              std::function<void(Time)> on_due);

  const Connection& connection() const { return reader.connection(); }
  const Connection::End& tcp(Side side) const { return connection().ends[side]; }
  Flow& flow(Side side) const { return side == 0 ? flows.forward : flows.backward; }
  Fleet* fleet() const { return fleet_handle ? *fleet_handle : nullptr; }
  std::uint32_t system(Side side) const { return ends[side].system; }
  /// The member at that end, or its endpoint while it is unidentified.
  Party party(Side side) const;
  /// The fleet's record of this direction. Null unless this is the latest link between two known members.
  LatestLink* latest(Side side) const;

  const StreamReader& reader;
  Publisher& out;
  const Config& config;
  Publisher::Conversation flows;
  std::array<Identity, 2> ends;
  FleetHandle fleet_handle;
  Timer timer;                          ///< has the link review all its parts
  std::array<bool, 2> frames_missed{};  ///< the capture may lack frames since that side's last one
  bool registered = false;              ///< the fleet knows which two members the link joins
  bool ended = false;                   ///< closed, replaced or forgotten
};

}  // namespace fabscope::mesh
