#include "dissectors/rxd/storm.h"

#include <fmt/core.h>

#include "dissectors/rxd/findings.h"

namespace fabscope::rxd {
namespace {

constexpr Duration kPeriod = 2s;

}  // namespace

void Storm::judge(const DirectionContext& context, const Tally& tally) {
  if (tally.needless < context.config.storm_resends ||
      100 * tally.needless < context.config.storm_percent * tally.packets) {
    return;
  }
  raised_ = true;
  context.out.raise(finding.retransmit_storm, context.flow, last_progress_, [&] {
    return fmt::format("{} of {} packets from {} to {} were resends that no loss explains",
                       std::min(tally.needless, tally.packets), tally.packets, context.flow.src.name,
                       context.flow.dst.name);
  });
}

void Storm::close_period(const DirectionContext& context) {
  if (std::exchange(period_end_, last_progress_.time + kPeriod) == Time()) return;
  judge(context, period_);
  earlier_ = whole();
  period_ = {};
}

void Storm::finish(const DirectionContext& context) {
  if (last_progress_.id && !raised_) judge(context, whole());
}

}  // namespace fabscope::rxd
