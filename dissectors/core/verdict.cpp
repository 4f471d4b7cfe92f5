#include "dissectors/core/verdict.h"

#include <algorithm>

#include <fmt/core.h>

#include "dissectors/core/capture_protocol.h"

namespace fabscope {
namespace {

bool about_the_capture(const Finding& finding) { return finding.kind->id.starts_with("capture."); }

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

}  // namespace

void conclude(Summary& summary) {
  const auto fault = std::ranges::find_if(summary.findings, [](const Finding& finding) {
    return finding.severity > Severity::note && !about_the_capture(finding);
  });
  if (fault == summary.findings.end()) {
    return summary.protocols.empty() ? conclude_nothing_recognised(summary) : conclude_no_fault(summary);
  }
  // Someone who is still waiting matters more than an equally bad thing that is over.
  const Wait* wait = summary.waits.empty() ? nullptr : &summary.waits.front();
  if (wait != nullptr && !wait->ended && wait->severity >= fault->severity) {
    summary.verdict = wait->sentence(summary.capture.last_time);
    summary.advice = wait->advice.empty() ? wait->cause->advice : wait->advice;
    return;
  }
  summary.verdict = fault->evidence;
  summary.advice = fault->advice;
}

}  // namespace fabscope
