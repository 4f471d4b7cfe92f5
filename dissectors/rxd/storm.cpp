#include "dissectors/rxd/storm.h"

#include <fmt/core.h>

#include "dissectors/rxd/findings.h"

namespace fabscope::rxd {
namespace {

constexpr Duration kPeriod = 2s;

}  // namespace

void Storm::judge(const Site& site, const Tally& tally) const {
  if (tally.needless < site.tuning.storm_resends ||
      100 * tally.needless < site.tuning.storm_percent * tally.packets) {
    return site.out.clear(finding.retransmit_storm, site.flow);
  }
  const std::uint64_t needless = std::min(tally.needless, tally.packets);
  site.out.open(finding.retransmit_storm, site.flow, period_start_,
                fmt::format("{} of {} packets from {} to {} were resends that no loss explains", needless,
                            tally.packets, site.flow.src.name, site.flow.dst.name));
}

void Storm::close_period(const Site& site, PacketRef ref) {
  if (period_start_.id) {
    judge(site, period_);
    earlier_ = {earlier_.packets + period_.packets, earlier_.needless + period_.needless};
    period_ = {};
  }
  period_start_ = ref;
  period_end_ = ref.time + kPeriod;
}

void Storm::finish(const Site& site) {
  if (period_start_.id)
    judge(site, {earlier_.packets + period_.packets, earlier_.needless + period_.needless});
}

}  // namespace fabscope::rxd
