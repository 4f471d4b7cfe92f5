#include "dissectors/mesh/link_context.h"

#include "dissectors/mesh/protocol.h"

namespace fabscope::mesh {

LinkContext::LinkContext(const StreamReader& stream, Publisher& publisher, const Config& settings,
                         std::function<void(Time)> on_due)
    : reader(stream),
      out(publisher),
      config(settings),
      flows(out.open_conversation(protocol(), Party::of(tcp(0).endpoint), Party::of(tcp(1).endpoint))),
      timer(out.timers(), std::move(on_due)) {}

Party LinkContext::party(Side side) const {
  const bool identified = fleet() != nullptr && system(side) != kNone;
  return identified ? fleet()->members().party(system(side)) : Party::of(tcp(side).endpoint);
}

LatestLink* LinkContext::latest(Side side) const {
  if (!registered || fleet() == nullptr || system(0) == kNone || system(1) == kNone) return nullptr;
  LatestLink& entry = fleet()->members().links[system(side)][system(other(side))];
  return entry.id == connection().id ? &entry : nullptr;
}

}  // namespace fabscope::mesh
