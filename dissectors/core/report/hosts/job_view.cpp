#include "dissectors/core/report/hosts/job_view.h"

#include <algorithm>
#include <array>
#include <set>
#include <string_view>
#include <tuple>
#include <utility>

namespace fabscope::hosts {
namespace {

constexpr std::size_t kMaxCallers = 3;

Activity activity_of(const Rank& rank) {
  if (rank.state == ProcessState::stopped || rank.state == ProcessState::traced) return Activity::stopped;
  if (rank.advanced || rank.place == Place::both) return Activity::advancing;
  if (rank.place == Place::library) return Activity::waiting;
  // Without a stack: a rank that waited would read what it is sent.
  if (rank.place == Place::outside || rank.unread > 0 || rank.state == ProcessState::uninterruptible) {
    return Activity::outside;
  }
  return Activity::unknown;
}

void settle(JobView& job) {
  // A rank that was reported twice, as after a restart on another host, counts where it was seen last.
  std::ranges::stable_sort(job.members, {}, [](const JobView::Member& member) {
    return std::pair(member.rank->number, -member.inspection->time);
  });
  const auto repeats =
      std::unique(job.members.begin(), job.members.end(), [](const auto& one, const auto& other) {
        return one.rank->number && one.rank->number == other.rank->number;
      });
  job.members.erase(repeats, job.members.end());

  std::uint32_t next = 0;
  for (const JobView::Member& member : job.members) {
    const std::uint32_t number = member.rank->number.value_or(0);
    if (number > next) job.missing.push_back({next, number - 1});
    next = number + 1;
  }
  if (next < job.size) job.missing.push_back({next, static_cast<std::uint32_t>(job.size - 1)});
  job.size = std::max(job.size, job.members.size());
}

}  // namespace

std::size_t JobView::count(Activity activity) const {
  return static_cast<std::size_t>(std::ranges::count(members, activity, &Member::activity));
}

bool JobView::still() const {
  const std::size_t advancing = count(Activity::advancing);
  return advancing == 0 || advancing < count(Activity::waiting);
}

std::optional<Seconds> JobView::silence() const {
  std::optional<Seconds> least;
  if (udp || rdma) return least;
  for (const Member& member : members) {
    if (member.activity != Activity::waiting || !member.rank->last_data) continue;
    const Seconds age = member.inspection->time - *member.rank->last_data;
    least = std::min(least.value_or(age), age);
  }
  return least;
}

std::vector<Group> JobView::groups(const HostIndex& hosts) const {
  std::map<std::pair<Activity, std::string_view>, std::vector<const Member*>> alike;
  for (const Member& member : members) {
    if (!member.rank->number) continue;
    const std::string_view call = member.rank->call;
    alike[{member.activity, member.activity == Activity::waiting ? call : ""}].push_back(&member);
  }
  std::vector<Group> groups;
  for (const auto& [key, same] : alike) {
    Group& group = groups.emplace_back();
    group.job = id;
    group.activity = key.first;
    group.call = key.second;
    std::set<HostId> places;
    std::map<std::string, std::size_t> callers;
    for (const Member* member : same) {
      group.ranks.push_back(*member->rank->number);
      if (places.insert(member->host).second) group.hosts.push_back(hosts.label(member->host));
      if (!member->rank->caller.empty() && callers[member->rank->caller]++ == 0) {
        group.callers.push_back(member->rank->caller);
      }
    }
    std::ranges::stable_sort(group.callers, std::greater(),
                             [&](const std::string& caller) { return callers[caller]; });
    group.callers.resize(std::min(group.callers.size(), kMaxCallers));
  }
  std::ranges::stable_sort(groups, {}, [](const Group& group) {
    return std::tuple(group.ranks.size(), group.activity, !is_point_to_point(group.call));
  });
  return groups;
}

std::vector<JobView> view_jobs(const HostIndex& hosts, const std::string& only) {
  std::map<std::string, JobView> by_id;
  for (HostId host = 0; host < hosts.reports().size(); ++host) {
    const std::optional<Inspection>& inspection = hosts.reports()[host].inspection;
    if (!inspection) continue;
    for (const Job& job : inspection->jobs) {
      if (!only.empty() && job.id != only && job.slurm_job != only) continue;
      JobView& view = by_id[job.id];
      view.id = job.id;
      view.size = std::max<std::size_t>(view.size, job.size);
      view.udp |= job.udp;
      view.rdma |= job.rdma;
      view.parts.try_emplace(host, JobView::Part{&*inspection, &job});
      for (const Rank& rank : job.ranks)
        view.members.push_back({&rank, host, &*inspection, activity_of(rank)});
    }
  }
  if (by_id.size() > 1) by_id.erase("");  // beside a job, other troubled sockets are bystanders
  std::vector<JobView> jobs;
  for (auto& entry : by_id) settle(jobs.emplace_back(std::move(entry.second)));
  return jobs;
}

bool is_point_to_point(const std::string& call) {
  constexpr std::array kParts{"Recv", "recv", "Send", "send", "Probe", "probe", "MPI_Wait", "MPI_Test"};
  return std::ranges::any_of(kParts, [&](const char* part) { return call.find(part) != std::string::npos; });
}

}  // namespace fabscope::hosts
