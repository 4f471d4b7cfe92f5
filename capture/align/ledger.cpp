#include "capture/align/ledger.h"

#include <algorithm>

#include "dissectors/core/model/capture_protocol.h"

namespace fabscope::capture {
namespace {

bool any_near(const std::vector<Time>& sorted, Time time) {
  const auto found = std::ranges::lower_bound(sorted, time - kLongestTransit);
  return found != sorted.end() && *found <= time + kLongestTransit;
}

std::span<const Route::Missing> missing_between(const Route& route, Time from, Time to) {
  const auto time_of = [](const Route::Missing& missing) { return missing.packet.time; };
  const auto first = std::ranges::partition_point(
      route.missing, [&](Time time) { return time < from; }, time_of);
  return {first,
          std::partition_point(first, route.missing.end(), [&](auto& one) { return time_of(one) <= to; })};
}

bool any_lost(std::span<const Route::Missing> missing) {
  return std::ranges::any_of(missing, &Route::Missing::lost);
}

}  // namespace

Route* Ledger::route(const Endpoint& src, const Endpoint& dst, bool tcp, std::size_t group) {
  if (const auto found = routes_.find({src, dst, tcp}); found != routes_.end()) return found->second.get();
  if (routes_.size() >= limit.routes_followed.cap) {
    limit_reached(limit.routes_followed);
    return nullptr;
  }
  auto forward = std::make_unique<Route>(Route{src, dst, tcp, group});
  auto backward = std::make_unique<Route>(Route{dst, src, tcp, group, forward.get()});
  forward->reverse = backward.get();
  routes_.try_emplace({dst, src, tcp}, std::move(backward));
  return routes_.try_emplace({src, dst, tcp}, std::move(forward)).first->second.get();
}

void Ledger::limit_reached(const Limit& reached) {
  auto& limits = result_.limits_reached;
  if (std::ranges::find(limits, &reached) == limits.end()) limits.push_back(&reached);
}

bool Ledger::has_room() {
  if (++entries_ <= limit.losses_followed.cap) return true;
  limit_reached(limit.losses_followed);
  return false;
}

void Ledger::note(const Flow& flow, Route& route) {
  const auto learn = [&](FlowId id, Route& on, const Party& src, const Party& dst) {
    if (!flows_.contains(id)) flows_.emplace(id, KnownFlow{&on, {id, src, dst}});
    if (!flow.protocol->carriers.empty()) on.flow = id;
  };
  if (route.flow == flow.id) return;
  learn(flow.id, route, flow.src, flow.dst);
  learn(flow.reverse, *route.reverse, flow.dst, flow.src);
}

void Ledger::note(const FindingEvent& event) {
  if (event.change == FindingEvent::Change::cleared || !event.finding.kind->traits.loss) return;
  if (has_room()) inferred_.push_back({event.finding.flow, event.packet, event.time});
}

void Ledger::note_silence(const FindingEvent& event) {
  const Finding& finding = event.finding;
  const Time watched = std::max({sites_.end_of(event.packet.id.file()), sites_.end_at(finding.src.host),
                                 sites_.end_at(finding.dst.host)});
  const std::pair parties(finding.src.name, finding.dst.name);
  if (event.time <= watched) {
    silent_while_watched_.insert(parties);
  } else if (finding.count == 1 && !silent_while_watched_.contains(parties)) {
    result_.unwatched.insert(finding.index);
  }
}

void Ledger::note(const Wait& wait) {
  const auto flow = flows_.find(wait.flow);
  if (flow == flows_.end() || (!waits_.contains(wait.id) && !has_room())) return;
  waits_[wait.id] = {wait.flow, wait.waiter.host == flow->second.path.src.host, wait.since.time, wait.ended};
}

void Ledger::arrived(Route& route, Duration delay) {
  route.longest_delay = std::max(route.longest_delay, delay);
  ++result_.followed;
}

std::optional<Ledger::Ends> Ledger::ends_of(const Route& route, Time from, Time to) const {
  constexpr Duration kLeastMargin = 100us;
  const Duration margin = std::max(2 * route.longest_delay, kLeastMargin);
  const auto sender = sites_.file_at(route.src, route.group, from, to);
  const auto receiver = sites_.file_at(route.dst, route.group, from, to + margin);
  return sender && receiver ? std::optional(Ends{*sender, *receiver}) : std::nullopt;
}

/// Other traffic does not count: the hosts may have been given different filters.
void Ledger::note_miss(const Route& route, Time time, std::size_t Ends::*end) {
  const auto ends = ends_of(route, time - 2 * route.longest_delay, time);
  if (ends && route.flow != 0 && has_room()) misses_[*ends.*end].push_back(time);
}

void Ledger::arrived_unseen(const Route& route, Time time) { note_miss(route, time, &Ends::second); }
void Ledger::never_left(const Route& route, Time time) { note_miss(route, time, &Ends::first); }

void Ledger::never_arrived(Route& route, Route::Missing missing) {
  if (missing.flow == 0) missing.flow = route.flow;
  if (missing.flow != 0 && has_room()) route.missing.push_back(missing);
}

void Ledger::judge(Route& route) {
  std::ranges::sort(route.missing, {}, [](const Route::Missing& missing) { return missing.packet.time; });
  for (Route::Missing& missing : route.missing) {
    const Time time = missing.packet.time;
    const auto ends = ends_of(route, time, time);
    if (!ends) continue;
    // Near a capture's own drops, only the protocol can vouch for a loss.
    const bool doubt = any_near(misses_[ends->first], time) || any_near(misses_[ends->second], time);
    missing.lost = !doubt || (missing.original && any_near(route.losses_inferred, time));
    Alignment::Path& path = flows_.at(missing.flow).path;
    ++(missing.lost ? path.lost : path.uncertain);
    if (missing.lost && !path.first_lost) path.first_lost = missing.packet.id;
  }
}

void Ledger::judge(const InferredLoss& loss) {
  KnownFlow& flow = flows_.at(loss.flow);
  const Time time = loss.packet.time;
  const auto ends = ends_of(*flow.route, time, time);
  // With the sender's capture in doubt, the packet may have been lost without being seen at all.
  if (!ends || any_near(misses_[ends->first], time)) return;
  if (!missing_between(*flow.route, time - kLongestTransit, loss.concluded).empty()) return;
  if (flow.path.not_taken++ == 0) flow.path.first_not_taken = loss.packet.id;
}

std::optional<Alignment::Fate> Ledger::fate_of(const Waiting& wait) const {
  using enum Alignment::Fate;
  const Route& of_flow = *flows_.at(wait.flow).route;
  const Route& there = wait.waiter_sends ? of_flow : *of_flow.reverse;
  const Time until = wait.ended.value_or(Time::max());
  const auto unanswered = missing_between(there, wait.since, until);
  const auto answers = missing_between(*there.reverse, wait.since, until);
  if (any_lost(unanswered)) return lost_on_the_way;
  if (any_lost(answers)) return lost_on_the_way_back;

  // What was sent after a capture had ended says nothing either way, if enough was followed before.
  const auto ends = ends_of(there, wait.since, wait.since);
  if (!ends) return std::nullopt;
  const Time watched = std::min({until, sites_.end_of(ends->first), sites_.end_of(ends->second)});
  const Time judged = std::max(wait.since, watched - 2 * std::max(there.longest_delay, Duration(1ms)));
  if (!missing_between(there, wait.since, judged).empty()) return std::nullopt;
  if (!missing_between(*there.reverse, wait.since, judged).empty()) return std::nullopt;
  return wait.waiter_sends ? not_taken : none_lost;
}

Alignment Ledger::close() {
  result_.files = sites_.files();
  for (std::size_t file = 0; file < misses_.size(); ++file) {
    std::ranges::sort(misses_[file]);
    result_.files[file].missed = misses_[file].size();
  }
  std::erase_if(inferred_, [this](const InferredLoss& loss) { return !flows_.contains(loss.flow); });
  for (const InferredLoss& loss : inferred_)
    flows_.at(loss.flow).route->losses_inferred.push_back(loss.concluded);
  for (auto& [key, route] : routes_) judge(*route);

  // Past a cap, the absence of a loss proves nothing.
  if (result_.limits_reached.empty()) {
    for (const InferredLoss& loss : inferred_) judge(loss);
    for (const auto& [id, wait] : waits_) {
      if (const auto fate = fate_of(wait)) result_.fates.emplace(id, *fate);
    }
  }
  for (auto& [id, flow] : flows_) {
    flow.path.sent = flow.route->sent;
    if (flow.path.lost + flow.path.not_taken + flow.path.uncertain > 0) result_.paths.push_back(flow.path);
  }
  std::ranges::stable_sort(result_.paths, std::greater(),
                           [](const Alignment::Path& path) { return std::pair(path.lost, path.not_taken); });
  return std::move(result_);
}

}  // namespace fabscope::capture
