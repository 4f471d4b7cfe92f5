#include "dissectors/mesh/tracker.h"

#include "dissectors/mesh/dials.h"
#include "dissectors/mesh/fleet_report.h"
#include "dissectors/mesh/framing.h"
#include "dissectors/mesh/link.h"

namespace fabscope::mesh {
namespace {

/// Distinct pairs of a term and a leader or version, from all fleets, in the order in which they were first
/// seen.
class FirstSeenList {
 public:
  void add(std::uint64_t term, std::uint64_t second, PacketRef packet) {
    const auto [slot, fresh] = first_seen_.try_emplace({term, second}, packet.time, packet.id);
    if (!fresh) slot->second = std::min(slot->second, {packet.time, packet.id});
  }

  Value list(std::string_view second_key) const {
    std::multimap<Moment, Pair> ordered;
    for (const auto& [pair, moment] : first_seen_) ordered.emplace(moment, pair);
    Value::List items;
    for (const auto& [moment, pair] : ordered)
      items.emplace_back(Value::Object{{"term", pair.first}, {second_key, pair.second}});
    return items;
  }

 private:
  using Pair = std::pair<std::uint64_t, std::uint64_t>;
  using Moment = std::pair<Time, PacketId>;

  std::map<Pair, Moment> first_seen_;
};

class MeshTracker final : public Tracker {
 public:
  explicit MeshTracker(const TrackerSetup& setup) : out_(setup.out), config_(setup.settings) {}

  void on_connect_event(const ConnectEvent& event) override { dials_.on_connect_event(event); }
  bool explains(const ConnectEvent& event) const override {
    return event.run.syns > 1 && dials_.is_to_member(event);
  }
  Recognition recognise(const Opening& opening) override { return recognise_link(opening); }

  void follow(Connection& connection) override {
    links_.insert(
        connection.id, [](Link& link) { link.retire(); }, state_, connection);
  }

  void finish() override {
    fleet_table_.settle();
    for (Link* link : links_.in_order()) link->finish();
    for (const auto& fleet : fleet_table_.fleets()) fleet->finish();
  }

  void report(Report& report) const override {
    if (links_.size() == 0) return;
    for (const Link* link : links_.in_order()) link->report(report);
    FirstSeenList leaders;
    FirstSeenList commits;
    Value::List fleets;
    for (const auto& fleet : fleet_table_.fleets()) {
      report_fleet(*fleet, report);
      for (const auto& [key, leadership] : fleet->election().leaderships())
        leaders.add(key.first, key.second, leadership.first);
      for (const auto& [id, packet] : fleet->documents().commits()) commits.add(id.term, id.version, packet);
      if (fleet->members().known != 0) fleets.push_back(fleet_facts(*fleet));
    }
    report.fact("leaders", leaders.list("leader"));
    report.fact("commits", commits.list("version"));
    report.fact("fleets", std::move(fleets));
  }

 private:
  Publisher& out_;
  Config config_;
  FleetTable fleet_table_{out_, config_};
  Dials dials_{out_, config_, fleet_table_};
  TrackerState state_{out_, config_, fleet_table_, links_, {limit.frame_bytes}};
  FlowTable<std::uint64_t, Link> links_{out_, limit.links};
};

}  // namespace

std::unique_ptr<Tracker> make_tracker(const TrackerSetup& setup) {
  return std::make_unique<MeshTracker>(setup);
}

}  // namespace fabscope::mesh
