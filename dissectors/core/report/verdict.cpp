#include "dissectors/core/report/verdict.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "dissectors/core/model/capture_protocol.h"
#include "dissectors/core/report/overview.h"

namespace fabscope {
namespace {

bool about_the_capture(const Finding& finding) { return &finding.kind->protocol() == &capture::protocol(); }

void conclude_nothing_recognised(Summary& summary) {
  summary.verdict = fmt::format("Nothing recognised in {}", counted(summary.capture.packets, "packet"));
  summary.advice =
      "Check the interface and the filter. For RDMA, capture on a mirror port or with the "
      "adapter's own sniffer.";
  for (const Finding& finding : summary.findings) {
    if (finding.kind != &capture::finding.snap_length && finding.kind != &capture::finding.unsupported_link) {
      continue;
    }
    summary.verdict += ": " + finding.evidence;
    summary.advice = finding.advice;
    break;
  }
  summary.verdict += ". RDMA traffic bypasses ordinary capture";
}

void conclude_no_fault(Summary& summary) {
  std::uint64_t messages = 0;
  for (const FlowSummary& flow : summary.flows) messages += flow.messages;
  summary.verdict = summary.capture.dumps > 0
                        ? "No fault seen in " + counted(summary.capture.dumps, "dump")
                        : fmt::format("No fault seen in {} on {}", counted(messages, "message"),
                                      counted(summary.flows.size(), "flow"));
  for (const ProtocolSummary& protocol : summary.protocols) {
    if (!protocol.status.empty()) summary.verdict += "; " + protocol.status;
  }
  if (summary.worst() > Severity::note) {
    summary.verdict += ", but the capture is flawed: " + summary.findings.front().evidence;
    summary.advice = summary.findings.front().advice;
  }
}

/// What the other hosts' captures add to a wait's sentence.
Evidence locate(const Summary& summary, const Wait& wait) {
  const auto& alignment = summary.capture.alignment;
  if (!alignment || !alignment->fates.contains(wait.id)) return {""};
  const auto never_reached = [](const Party& from, const Party& to) {
    return Evidence(fmt::format("; packets left {} and never reached {}", from.host, to.host),
                    fmt::format("Look at the network from {} to {} first.", from.host, to.host));
  };
  const std::string not_the_network =
      fmt::format("This wait is not the network's doing: look at {}.", wait.holder.host);
  switch (alignment->fates.at(wait.id)) {
    case Alignment::Fate::lost_on_the_way: return never_reached(wait.waiter, wait.holder);
    case Alignment::Fate::lost_on_the_way_back: return never_reached(wait.holder, wait.waiter);
    case Alignment::Fate::not_taken:
      return {fmt::format("; its packets reached {} and were not taken", wait.holder.host), not_the_network};
    case Alignment::Fate::none_lost: break;
  }
  return {"; nothing was lost between them", not_the_network};
}

/// What goes before the sentence of the root's leading wait.
Evidence introduce(const Root& root) {
  const std::string& name = root.party.name;
  const std::string hosts = counted(root.other_hosts, "host");
  switch (root.shape) {
    case Root::Shape::cycle:
      return {fmt::format("{} in a cycle, {}: ",
                          root.waits.size() < root.chain.size()
                              ? "Waits go round"
                              : counted(root.waits.size(), "flow") + " are stuck",
                          chain_text(root)),
              "Each waits for the next: that is a deadlock, or a path cut both ways."};
    case Root::Shape::cut_off:
      return {fmt::format("{} and {} wait for each other: ", name, hosts),
              fmt::format("Check the link, port and firewall of {} first.", name)};
    case Root::Shape::fan_out:
      return {fmt::format("{} waits for several hosts that nobody else waits for, on {}: ", name,
                          counted(root.waits.size(), "flow")),
              fmt::format("What they have in common is {}: check its own link too.", name)};
    case Root::Shape::holder: break;
  }
  if (root.waits.size() == 1) return {""};
  return {fmt::format("{} holds up {}{}{}: ", name, counted(root.waits.size(), "flow"),
                      root.other_hosts > 1 ? " from " + hosts : "",
                      root.chain.size() > 2 ? " (" + chain_text(root) + ")" : "")};
}

void add_advice(Summary& summary, std::string_view advice) {
  if (!advice.empty()) (summary.advice += summary.advice.empty() ? "" : " ") += advice;
}

void conclude_waiting(Summary& summary) {
  const Root& root = summary.roots.front();
  const Wait& wait = summary.waits[root.lead];
  const Evidence before = introduce(root);
  const Evidence after = locate(summary, wait);
  summary.verdict = before.text + wait.sentence(summary.capture.last_time) + after.text;
  add_advice(summary, before.advice);
  add_advice(summary, after.advice);
  add_advice(summary, wait.advice.empty() ? wait.cause->advice : wait.advice);
}

/// The same finding on many flows of one host is a finding about that host.
void conclude_fault(Summary& summary, const Finding& worst) {
  constexpr std::size_t kManyFlows = 3;
  struct Tally {
    const Finding* first;
    std::size_t count;
  };
  std::map<std::pair<std::string_view, std::string_view>, Tally> by_side_and_host;
  std::size_t alike = 0;
  for (const Finding& finding : summary.findings) {
    if (finding.kind != worst.kind || finding.severity != worst.severity || finding.dst.host.empty())
      continue;
    ++alike;
    if (finding.src.host == finding.dst.host) continue;
    ++by_side_and_host.try_emplace({"from", finding.src.host}, Tally{&finding, 0}).first->second.count;
    ++by_side_and_host.try_emplace({"to", finding.dst.host}, Tally{&finding, 0}).first->second.count;
  }
  const auto most =
      std::ranges::max_element(by_side_and_host, {}, [](auto& entry) { return entry.second.count; });
  const bool common =
      most != by_side_and_host.end() && most->second.count >= kManyFlows && 2 * most->second.count > alike;
  const Finding& shown = common ? *most->second.first : worst;
  summary.verdict = shown.evidence;
  summary.advice = shown.advice;
  if (!common) return;
  std::string where = fmt::format("{} {}", most->first.first, most->first.second);
  if (by_side_and_host.size() == 2) where = fmt::format("from {} to {}", shown.src.host, shown.dst.host);
  summary.verdict =
      fmt::format("{} flows {} show {}: {}", most->second.count, where, worst.kind->id, shown.evidence);
}

/// Names the pair of hosts that lost the most, and any file that could not be used to tell.
void add_alignment(Summary& summary) {
  std::map<std::pair<std::string_view, std::string_view>, std::uint64_t> lost;
  const Alignment::Path* refused = nullptr;
  for (const Alignment::Path& path : summary.capture.alignment->paths) {
    if (path.lost > 0) lost[{path.src.host, path.dst.host}] += path.lost;
    if (path.not_taken > (refused != nullptr ? refused->not_taken : 0)) refused = &path;
  }
  if (!lost.empty()) {
    const auto& [hosts, packets] =
        *std::ranges::max_element(lost, {}, [](auto& entry) { return entry.second; });
    summary.verdict += fmt::format(". {} left {} and never reached {}", counted(packets, "packet"),
                                   hosts.first, hosts.second);
    if (lost.size() > 1)
      summary.verdict += fmt::format(", and {} lost some too", counted(lost.size() - 1, "other path"));
  }
  if (refused != nullptr) {
    summary.verdict +=
        fmt::format(". {} reached the host of {} and {} not taken", counted(refused->not_taken, "packet"),
                    refused->dst.name, refused->not_taken == 1 ? "was" : "were");
    add_advice(summary, fmt::format("Look for drops inside {}: its firewall, and its socket buffers (nstat "
                                    "UdpRcvbufErrors, net.core.rmem_default).",
                                    refused->dst.host));
  }

  const auto& files = summary.capture.alignment->files;
  const auto apart = [](const Alignment::File& file) { return file.group != 0; };
  const auto first = static_cast<std::size_t>(std::ranges::find_if(files, apart) - files.begin());
  if (first == files.size()) return;
  const auto others = static_cast<std::uint64_t>(std::ranges::count_if(files, apart)) - 1;
  summary.verdict += fmt::format(". Could not align {}{}: {}", escaped(summary.capture.files[first]),
                                 others > 0 ? " and " + counted(others, "other file") : "",
                                 escaped(unaligned_reason(summary.capture, first)));
}

/// Other hosts' captures keep the clock running after a pair's own have ended. That silence proves nothing.
void discount_unwatched(Summary& summary) {
  std::set<std::pair<const FindingKind*, FlowId>> discounted;
  std::map<FlowId, Severity> worst_of_flow;
  for (Finding& finding : summary.findings) {
    if (finding.severity > Severity::note && summary.capture.alignment->unwatched.contains(finding.index)) {
      finding.severity = Severity::note;
      finding.evidence += "; but the captures at both hosts had ended";
      discounted.emplace(finding.kind, finding.flow);
    }
    worst_of_flow[finding.flow] = std::max(worst_of_flow[finding.flow], finding.severity);
  }
  std::erase_if(summary.waits, [&](const Wait& wait) {
    return discounted.contains({wait.cause, wait.flow});
  });
  std::ranges::stable_sort(summary.findings, std::greater(), &Finding::severity);
  for (FlowSummary& flow : summary.flows) {
    if (flow.worst) flow.worst = worst_of_flow[flow.id];
    flow.waiting &= flow.worst > Severity::note;
  }
}

}  // namespace

void conclude(Summary& summary) {
  if (summary.capture.alignment && !summary.capture.alignment->unwatched.empty()) discount_unwatched(summary);
  summary.advice.clear();
  summary.roots = find_roots(summary.waits, summary.hosts);
  const auto fault = std::ranges::find_if(summary.findings, [](const Finding& finding) {
    return finding.severity > Severity::note && !about_the_capture(finding);
  });
  if (fault == summary.findings.end()) {
    summary.protocols.empty() ? conclude_nothing_recognised(summary) : conclude_no_fault(summary);
  } else if (!summary.roots.empty() && summary.roots.front().severity >= fault->severity) {
    conclude_waiting(summary);  // it matters more than an equally bad thing that is over
  } else {
    conclude_fault(summary, *fault);
  }
  if (summary.capture.alignment) add_alignment(summary);
  add_overview(summary);
}

}  // namespace fabscope
