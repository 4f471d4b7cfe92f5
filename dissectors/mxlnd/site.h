#pragma once

#include <array>

#include "dissectors/mxlnd/findings.h"
#include "dissectors/mxlnd/nodes.h"
#include "dissectors/mxoe/rider.h"

namespace fabscope::mxlnd {

using mxoe::kSides;

/// What all pairs of peers share.
struct Shared {
  Shared(Publisher& publisher, const Settings& settings)
      : out(publisher),
        nodes(publisher),
        starvation(settings.milliseconds(threshold.starvation_ms)),
        stuck(settings.milliseconds(threshold.stuck_ms)),
        transfer_stall(settings.milliseconds(threshold.transfer_ms)),
        connect_stall(settings.milliseconds(threshold.connect_ms)),
        loop_reconnects(settings.get(threshold.loop_reconnects)),
        assumed_depth(settings.get(threshold.queue_depth)) {}

  Publisher& out;
  Nodes nodes;
  Duration starvation;
  Duration stuck;
  Duration transfer_stall;
  Duration connect_stall;
  std::uint32_t loop_reconnects;
  std::uint32_t assumed_depth;
  Readings readings;  ///< of the message being tracked
};

/// Where the parts of one pair of peers do their work.
struct Site {
  Shared& shared;
  std::array<Flow*, 2> flows;
  const mxoe::Link* link = nullptr;  ///< the one that carried their latest message, while it lasts
  Side flip = 0;                     ///< 1 if the link numbers the sides the other way round

  Flow& flow(Side sender) const { return *flows[sender]; }
  const Party& party(Side side) const { return flows[side]->src; }
  const std::string& name(Side side) const { return party(side).name; }
  /// Only with a link.
  const Endpoint& endpoint(Side side) const { return link->endpoint(side ^ flip); }
  mxoe::Standing standing(Side sender) const {
    return link != nullptr ? link->standing(sender ^ flip) : mxoe::Standing();
  }
};

}  // namespace fabscope::mxlnd
