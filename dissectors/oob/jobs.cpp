#include "dissectors/oob/jobs.h"

namespace fabscope::oob {

Jobs::Handle Jobs::add() {
  if (jobs_.size() >= limit.jobs.cap) evict();
  return jobs_.emplace_back(std::make_shared<WatchedJob>(commons_));
}

void Jobs::evict() {
  commons_.out.limit_reached(limit.jobs);
  auto victim =
      std::ranges::find_if(jobs_, [](const Handle& watched) { return watched->job.ending.has_value(); });
  if (victim == jobs_.end()) victim = jobs_.begin();
  const Handle watched = *victim;
  jobs_.erase(victim);
  watched->launch.stop();
  if (const auto named = by_name_.find(watched->job.name);
      named != by_name_.end() && named->second == watched) {
    by_name_.erase(named);
  }
  for (const auto& [endpoint, vpid] : watched->job.places()) {
    const auto found = by_listener_.find(endpoint);
    if (found != by_listener_.end() && found->second.lock() == watched) by_listener_.erase(found);
  }
}

Jobs::Handle Jobs::of(const Name& name, Dialect dialect) {
  std::string text = name.job_text();
  if (const auto found = by_name_.find(text); found != by_name_.end()) return found->second;
  const Handle watched = add();
  watched->job.name = text;
  watched->job.dialect = dialect;
  return by_name_[std::move(text)] = watched;
}

Jobs::Handle Jobs::of_listener(const Endpoint& listener, const Name& name, Dialect dialect) {
  if (const Handle known = listening_at(listener)) {
    Job& job = known->job;
    if (job.name.empty()) {
      job.name = name.job_text();
      job.dialect = dialect;
      return by_name_[job.name] = known;
    }
    if (job.dialect->layout != dialect.layout) return known;
  }
  // ORTE's families have 16 bits, so a later mpirun may get an earlier one's.
  const auto named = by_name_.find(name.job_text());
  if (named != by_name_.end() && named->second->job.ending && named->second->job.open_links == 0)
    by_name_.erase(named);
  return of(name, dialect);
}

Jobs::Handle Jobs::listening_at(const Endpoint& listener) const {
  const auto found = by_listener_.find(listener);
  const Handle watched = found == by_listener_.end() ? nullptr : found->second.lock();
  return watched && !watched->job.ending ? watched : nullptr;
}

void Jobs::listen(const Handle& watched, const Endpoint& listener, std::uint32_t vpid) {
  if (watched->launch.on_listener(listener, vpid)) by_listener_[listener] = watched;
}

void Jobs::on_connect_event(const ConnectEvent& dial) {
  const bool went_well =
      dial.syns <= 1 && (dial.step == ConnectEvent::Step::sent || dial.step == ConnectEvent::Step::accepted);
  if (went_well && (dial.step == ConnectEvent::Step::sent || by_listener_.empty())) return;
  KeptDial kept{dial, dial.error != nullptr ? std::optional(*dial.error) : std::nullopt};
  kept.dial.error = nullptr;
  if (went_well) {
    if (const Handle watched = listening_at(dial.listener)) watched->launch.on_connect_event(kept);
    return;
  }
  if (dial.forced && !by_listener_.contains(dial.listener) &&
      std::ranges::none_of(jobs_, [](const Handle& watched) { return watched->launch.under_way(); })) {
    listen(add(), dial.listener, kMpirun);
  }
  for (const Handle& watched : jobs_) watched->launch.on_connect_event(kept);
  if (commons_.troubled_dials.size() == limit.troubled_dials.cap) commons_.troubled_dials.pop_front();
  commons_.troubled_dials.push_back(kept);
}

}  // namespace fabscope::oob
