#include "dissectors/oob/tracker.h"

#include <absl/container/flat_hash_set.h>

#include "dissectors/oob/link.h"
#include "dissectors/oob/recogniser.h"
#include "dissectors/oob/report.h"

namespace fabscope::oob {
namespace {

using Strength = Sighting::Strength;

class JobTracker final : public Tracker {
 public:
  explicit JobTracker(const TrackerSetup& setup)
      : commons_{setup.out, setup.settings.milliseconds(threshold.launch_ms),
                 setup.settings.milliseconds(threshold.silent_ms)},
        jobs_(commons_),
        links_(setup.out, limit.links) {}

  void on_connect_event(const ConnectEvent& dial) override { jobs_.on_connect_event(dial); }

  Recognition recognise(const Opening& opening) override {
    const Sighting sighting = opening.from_start ? sight_opening(opening) : sight_middle(opening);
    if (sighting.strength == Strength::sure) {
      recognised_ = sighting.layout;
      return Recognition::yes;
    }
    return sighting.strength == Strength::none && opening.from_start ? Recognition::no : Recognition::maybe;
  }

  void follow(Connection& connection) override {
    links_.insert(
        connection.id, [](Link& link) { link.retire(); }, connection, commons_, jobs_,
        std::exchange(recognised_, std::nullopt));
  }

  void finish() override {
    for (Link* link : links_.in_order()) link->finish();
    for (const Jobs::Handle& watched : jobs_.all()) {
      watched->launch.finish();
      watched->run.finish();
    }
  }

  void report(Report& report) const override {
    for (const Link* link : links_.in_order()) link->report(report);
    report_jobs(jobs_, commons_, report);
  }

 private:
  Sighting sight_opening(const Opening& opening) const {
    const Connection& connection = opening.connection;
    const Connection::End& peer = connection.ends[other(opening.side)];
    Sighting sighting = sight_handshake(opening.bytes);
    if (opening.side != connection.dialer) {
      if (!peer.last_bytes.id || peer.foreign) return sighting;
      if (const auto layout = sight_echo(opening.bytes)) return {Strength::sure, *layout};
      if (sighting.strength == Strength::weak) sighting.strength = Strength::sure;  // it mirrors the dialer's
      return sighting;
    }
    if (sighting.strength == Strength::sure) return sighting;
    // Whatever is sent to a job's port is the job's business: a PROBE, or junk that blocks the listener.
    if (const Jobs::Handle watched = jobs_.listening_at(peer.endpoint); watched && watched->job.dialect) {
      if (sighting.strength == Strength::weak) return {Strength::sure, sighting.layout};
      if (sighting.strength == Strength::none) return {Strength::sure, watched->job.dialect->layout};
    }
    if (sighting.strength == Strength::none && may_be_probe(opening.bytes))
      sighting.strength = Strength::undecided;
    return sighting;
  }

  /// Old bytes are searched again only where a header was seen, and waits for its message to end.
  Sighting sight_middle(const Opening& opening) {
    const std::uint64_t id = opening.connection.id;
    const std::size_t from =
        candidates_.contains(id) ? 0 : opening.fresh - std::min(opening.fresh, kLongestHeader);
    const Sighting sighting = sight_messages(opening.bytes.subspan(from));
    if (sighting.strength == Strength::weak) {
      if (candidates_.size() == limit.candidates.cap) candidates_.clear();
      candidates_.insert(id);
    }
    return sighting;
  }

  Commons commons_;
  Jobs jobs_;
  FlowTable<std::uint64_t, Link> links_;
  absl::flat_hash_set<std::uint64_t> candidates_;
  std::optional<Layout> recognised_;  // for the follow() that comes next
};

}  // namespace

std::unique_ptr<Tracker> make_tracker(const TrackerSetup& setup) {
  return std::make_unique<JobTracker>(setup);
}

}  // namespace fabscope::oob
