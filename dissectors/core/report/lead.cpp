#include "dissectors/core/report/lead.h"

#include <algorithm>
#include <map>
#include <set>

#include "dissectors/core/model/capture_protocol.h"
#include "dissectors/core/report/paths.h"
#include "dissectors/core/report/roots.h"

namespace fabscope {
namespace {

/// Findings about one event are dated up to this far apart, since each has its own timeout.
constexpr Duration kSameEvent = 5s;

bool is_fault(const Finding& finding) {
  return finding.severity > Severity::note && &finding.kind->protocol() != &capture::protocol();
}

bool share_a_host(const std::vector<std::string>& a, const std::vector<std::string>& b) {
  return std::ranges::any_of(a, [&](const std::string& host) { return std::ranges::binary_search(b, host); });
}

class LeadFinder {
 public:
  LeadFinder(const Summary& summary, const JobHosts& jobs)
      : summary_(summary), jobs_(jobs), now_(summary.capture.last_time) {
    for (std::size_t index = 0; index < summary.waits.size(); ++index) {
      if (summary.waits[index].severity > Severity::note)
        worst_wait_.try_emplace(summary.waits[index].finding, index);
    }
  }

  std::optional<Lead> find() const {
    const Finding* worst = nullptr;
    for (const Finding& finding : summary_.findings) {
      if (is_fault(finding) && (worst == nullptr || rank_of(finding) > rank_of(*worst))) worst = &finding;
    }
    if (worst == nullptr) return std::nullopt;
    Lead lead = follow(*worst);
    if (std::optional<Lead> reason = find_explanation(lead)) lead = std::move(*reason);
    lead.effect = find_effect(lead);
    return lead;
  }

 private:
  const Wait* wait_of(const Finding& finding) const {
    const auto found = worst_wait_.find(finding.index);
    return found == worst_wait_.end() ? nullptr : &summary_.waits[found->second];
  }

  /// Of equally bad faults, one that names a reason leads, and else the longest wait.
  std::tuple<Precedence, Weight, Duration> rank_of(const Finding& finding) const {
    const Weight weight = finding.kind->traits.weight;
    const Wait* wait = wait_of(finding);
    return {
        {jobs_.relevance(*finding.kind, finding.src, finding.dst), finding.severity, finding.active, weight},
        weight,
        wait != nullptr ? wait->duration(now_) : -1ns};
  }

  Lead follow(const Finding& finding) const {
    const Wait* wait = wait_of(finding);
    if (wait == nullptr) return lead_of(finding);
    if (!wait->ended && !summary_.roots.empty()) return lead_of(summary_.roots.front());
    return lead_among_concurrent(*wait, nullptr);
  }

  /// The leading root of the waits that lasted alongside `anchor`; of one kind only, if that is given.
  Lead lead_among_concurrent(const Wait& anchor, const FindingKind* kind) const {
    std::vector<std::size_t> chosen;
    for (std::size_t index = 0; index < summary_.waits.size(); ++index) {
      const Wait& wait = summary_.waits[index];
      if (wait.severity == Severity::note || (kind != nullptr && wait.cause != kind)) continue;
      const Duration overlap = std::min(wait.ended.value_or(now_), anchor.ended.value_or(now_)) -
                               std::max(wait.since.time, anchor.since.time);
      if (&wait == &anchor || 2 * overlap >= std::min(wait.duration(now_), anchor.duration(now_)))
        chosen.push_back(index);
    }
    return lead_of(find_roots(summary_, jobs_, chosen).front());
  }

  Lead lead_of(const Root& root) const {
    const Wait& wait = summary_.waits[root.lead];
    return {wait.cause, wait.finding, root,        root.hosts,      root.shape,
            {},         nullptr,      !wait.ended, wait.since.time, wait.ended.value_or(now_)};
  }

  /// The hosts that one finding points to, sorted. Two from its own parties are a path.
  std::vector<std::string> hosts_of(const Finding& finding) const {
    std::set<std::string> hosts;
    const auto add = [&](const Party& party) { hosts.insert(summary_.hosts.host_of(party)); };
    const Blame blame = finding.kind->traits.blame;
    if (!finding.suspects.empty()) {
      std::ranges::for_each(finding.suspects, add);
    } else {
      if ((blame != Blame::receiver && blame != Blame::silence) || finding.dst.name.empty()) add(finding.src);
      if (blame != Blame::sender) add(finding.dst);
    }
    hosts.erase("");
    return {hosts.begin(), hosts.end()};
  }

  /// Findings of one kind on many flows are about the host or the paths that those have in common.
  Lead lead_of(const Finding& first) const {
    std::vector<std::pair<const Finding*, std::vector<std::string>>> same_kind{{&first, hosts_of(first)}};
    for (const Finding& finding : summary_.findings) {
      if (&finding != &first && finding.kind == first.kind && finding.severity == first.severity &&
          finding.active == first.active)
        same_kind.emplace_back(&finding, hosts_of(finding));
    }
    Lead lead;
    lead.hosts = same_kind.front().second;
    const bool on_a_path = first.suspects.empty() && lead.hosts.size() == 2;
    on_a_path ? locate_paths(same_kind, lead) : locate_hosts(same_kind, lead);
    for (const auto& [finding, hosts] : same_kind) {
      const bool several_paths = lead.shape == Root::Shape::cut_off || lead.shape == Root::Shape::partition;
      if (several_paths ? share_a_host(hosts, lead.hosts) : hosts == lead.hosts)
        lead.alike.push_back(finding);
    }
    const Finding& shown = *lead.alike.front();
    lead.kind = shown.kind;
    lead.finding = shown.index;
    lead.active = first.active;
    lead.since = shown.first.time;
    lead.until = shown.last_time;
    return lead;
  }

  using Located = std::vector<std::pair<const Finding*, std::vector<std::string>>>;

  /// The first finding names the hosts, unless most of many name others.
  static void locate_hosts(const Located& findings, Lead& lead) {
    std::map<std::vector<std::string>, std::size_t> counts;
    for (const auto& [finding, hosts] : findings) ++counts[hosts];
    for (const auto& [finding, hosts] : findings) {
      if (finding->kind->traits.weight < Weight::explanation && counts[hosts] > 2 &&
          2 * counts[hosts] > findings.size())
        lead.hosts = hosts;
    }
  }

  static void locate_paths(const Located& findings, Lead& lead) {
    std::map<std::string, std::size_t> numbers;
    std::vector<HostPair> paths;
    for (const auto& [finding, hosts] : findings) {
      if (hosts.size() != 2) continue;
      const std::size_t a = numbers.try_emplace(hosts[0], numbers.size()).first->second;
      paths.emplace_back(a, numbers.try_emplace(hosts[1], numbers.size()).first->second);
    }
    const CommonPlace place = find_common_place(paths);
    const std::set<std::size_t> at_place(place.hosts.begin(), place.hosts.end());
    lead.shape = place.shape;
    lead.hosts.clear();
    for (const auto& [host, number] : numbers) {
      if (at_place.contains(number)) lead.hosts.push_back(host);
    }
  }

  /// Whether `finding` is an event at the lead's start, or lasted about as long as the lead. Evidence that
  /// rests on resends thins out as they back off, so the margin grows with the lead.
  static bool coincides(const Finding& finding, const Lead& lead) {
    const Duration margin = std::max(kSameEvent, (lead.until - lead.since) / 2);
    const bool is_event = finding.last_time - finding.first.time < 1s;
    if (is_event && std::chrono::abs(finding.first.time - lead.since) <= kSameEvent) return true;
    return finding.first.time <= lead.until + kSameEvent && finding.last_time >= lead.until - margin;
  }

  /// One failing path does not explain several, and a finding with no host explains only its own protocol's.
  static bool covers(const Lead& reason, const Lead& lead) {
    if (reason.hosts.empty()) return &reason.kind->protocol() == &lead.kind->protocol();
    if (reason.shape != Root::Shape::path) return share_a_host(reason.hosts, lead.hosts);
    if (lead.shape == Root::Shape::cut_off || lead.shape == Root::Shape::partition ||
        lead.shape == Root::Shape::fan_out)
      return false;
    return !lead.hosts.empty() && std::ranges::includes(reason.hosts, lead.hosts) &&
           (!lead.root || lead.root->other_hosts <= 1 || lead.shape == Root::Shape::path);
  }

  std::optional<Lead> find_explanation(const Lead& lead) const {
    // Silence, even at the lowest layer, does not tell a dead host from a cut path.
    const bool explained = lead.kind->traits.weight >= Weight::explanation;
    if (explained && lead.kind->traits.blame != Blame::silence) return std::nullopt;
    std::set<const FindingKind*> tried;
    for (const Finding& finding : summary_.findings) {
      if (!is_fault(finding) || finding.kind->traits.weight < Weight::explanation ||
          !coincides(finding, lead))
        continue;
      if (jobs_.relevance(*finding.kind, finding.src, finding.dst) == Relevance::none ||
          !tried.insert(finding.kind).second)
        continue;
      const Wait* wait = wait_of(finding);
      if (explained && wait != nullptr) continue;
      Lead reason = wait != nullptr ? lead_among_concurrent(*wait, finding.kind) : lead_of(finding);
      if (!covers(reason, lead)) continue;
      reason.active = reason.active || lead.active;
      reason.until = std::max(reason.until, lead.until);
      return reason;
    }
    return std::nullopt;
  }

  const Finding* find_effect(const Lead& lead) const {
    if (lead.kind->traits.weight >= Weight::explanation) return nullptr;
    for (const Finding& finding : summary_.findings) {
      const bool meanwhile = finding.last_time >= lead.since && finding.first.time <= lead.until + kSameEvent;
      if (finding.severity == Severity::note && finding.kind->traits.weight == Weight::effect && meanwhile &&
          share_a_host(hosts_of(finding), lead.hosts))
        return &finding;
    }
    return nullptr;
  }

  const Summary& summary_;
  const JobHosts& jobs_;
  Time now_;
  std::map<std::uint32_t, std::size_t> worst_wait_;  // by Finding::index, as a place in the list of waits
};

}  // namespace

std::optional<Lead> find_lead(const Summary& summary, const JobHosts& jobs) {
  if (std::ranges::none_of(summary.findings, is_fault)) return std::nullopt;
  return LeadFinder(summary, jobs).find();
}

}  // namespace fabscope
