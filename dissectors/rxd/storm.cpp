#include "dissectors/rxd/storm.h"

#include <fmt/core.h>

#include "dissectors/rxd/findings.h"

namespace fabscope::rxd {
namespace {

constexpr Duration kPeriod = 2s;

}  // namespace

void Storm::judge(const Site& site, const Tally& tally) {
  if (tally.needless < site.tuning.storm_resends ||
      100 * tally.needless < site.tuning.storm_percent * tally.packets) {
    return;
  }
  raised_ = true;
  site.out.raise(finding.retransmit_storm, site.flow, last_progress_, [&] {
    return fmt::format("{} of {} packets from {} to {} were resends that no loss explains",
                       std::min(tally.needless, tally.packets), tally.packets, site.flow.src.name,
                       site.flow.dst.name);
  });
}

void Storm::close_period(const Site& site) {
  if (std::exchange(period_end_, last_progress_.time + kPeriod) == Time()) return;
  judge(site, period_);
  earlier_ = whole();
  period_ = {};
}

void Storm::finish(const Site& site) {
  if (last_progress_.id && !raised_) judge(site, whole());
}

}  // namespace fabscope::rxd
