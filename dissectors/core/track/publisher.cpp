#include "dissectors/core/track/publisher.h"

#include <algorithm>

#include <fmt/core.h>

#include "dissectors/core/model/capture_protocol.h"

namespace fabscope {
namespace {

void restate(Finding& finding, Evidence evidence) {
  finding.evidence = std::move(evidence.text);
  finding.suspects = std::move(evidence.suspects);
  finding.advice = evidence.advice.empty() ? std::string(finding.kind->advice) : std::move(evidence.advice);
}

}  // namespace

Publisher::Publisher(Sink& sink) : sink_(sink), needs_(sink.needs()), log_(capture::limit.findings.cap) {}

Publisher::Conversation Publisher::open_conversation(const Protocol& protocol, Party a, Party b) {
  const auto ends = std::make_shared<const FlowEnds>(FlowEnds{std::move(a), std::move(b)});
  const FlowId first = last_flow_ + 1;
  const auto open_flow = [&](std::size_t sender) -> Flow& {
    Flow& flow = flows_.try_emplace(flows_.end(), ++last_flow_, protocol, ends, sender)->second;
    flow.id = first + sender;
    flow.reverse = first + 1 - sender;
    sink_.on_flow(flow);
    return flow;
  };
  return {open_flow(0), open_flow(1)};
}

void Publisher::retire(Flow& flow) {
  if (!retired_.contains(flow.protocol)) {
    const Party nobody{"(evicted)", "(evicted)"};
    retired_.try_emplace(flow.protocol, *flow.protocol, std::make_shared<FlowEnds>(FlowEnds{nobody, nobody}),
                         0);
  }
  Flow& total = retired_.at(flow.protocol);
  total.types.add(flow.types);
  total.bytes += flow.bytes;
  total.first_time = std::min(total.first_time, flow.first_time);
  total.last_time = std::max(total.last_time, flow.last_time);
  for (Finding* finding : flow.findings) deactivate(*finding);
  flows_.erase(flow.id);
}

Finding& Publisher::entry(const FindingKind& kind, const Subject& subject, Severity severity) {
  if (Finding* known = log_.find(kind, subject)) return *known;
  if (log_.full(severity)) limit_reached(capture::limit.findings);
  return log_.entry(kind, subject, severity);
}

void Publisher::occur(Finding& finding, PacketRef packet, absl::FunctionRef<Evidence()> evidence,
                      Severity severity) {
  const bool first = finding.count++ == 0;
  if (first) finding.first = packet;
  finding.last_time = std::max(now_, packet.time);
  const bool news = first || severity > finding.severity;
  std::string repeat;
  if (news) {
    finding.severity = severity;
    restate(finding, evidence());
  } else if (needs_.messages || severity > Severity::note) {
    Evidence again = evidence();
    repeat = std::move(again.text);
    if (finding.suspects.empty()) finding.suspects = std::move(again.suspects);
  }
  sink_.on_finding({finding, news ? FindingEvent::Change::raised : FindingEvent::Change::repeated, severity,
                    packet, now_, !in_frame_, news ? finding.evidence : repeat});
}

void Publisher::raise(const FindingKind& kind, const Subject& subject, PacketRef packet,
                      absl::FunctionRef<Evidence()> evidence, std::optional<Severity> severity) {
  const Severity level = severity.value_or(kind.severity);
  occur(entry(kind, subject, level), packet, evidence, level);
}

void Publisher::open(const FindingKind& kind, const Subject& subject, PacketRef packet, Evidence evidence,
                     std::optional<Severity> severity) {
  const Severity level = severity.value_or(kind.severity);
  Finding& finding = entry(kind, subject, level);
  if (!std::exchange(finding.active, true) || level > finding.severity) {
    occur(
        finding, packet, [&] { return evidence; }, level);
  }
  finding.last_time = now_;
  if (level == finding.severity) restate(finding, std::move(evidence));
}

void Publisher::deactivate(Finding& finding) {
  if (!std::exchange(finding.active, false)) return;
  finding.last_time = now_;
  sink_.on_finding({finding, FindingEvent::Change::cleared, finding.severity, packet_, now_, !in_frame_,
                    finding.evidence});
}

void Publisher::clear(const FindingKind& kind, const Subject& subject) {
  if (Finding* finding = log_.find(kind, subject)) deactivate(*finding);
}

void Publisher::limit_reached(const Limit& limit) {
  Finding& finding = log_.entry(capture::finding.limit_reached, {}, Severity::warning);
  if (std::ranges::find(limits_reached_, &limit) != limits_reached_.end()) {
    ++finding.count;
    finding.last_time = now_;
    return;
  }
  const std::string text = fmt::format("{} reached the cap of {}: {}", limit.what, limit.cap, limit.effect);
  occur(
      finding, packet_, [&] { return Evidence(text); }, finding.kind->severity);
  if (!limits_reached_.empty()) finding.evidence += "; " + text;
  limits_reached_.push_back(&limit);
}

void Publisher::wait(WaitId& id, const FindingKind& cause, const Subject& subject, Wait wait,
                     std::optional<Severity> severity) {
  if (id == 0) id = ++last_wait_;
  wait.id = id;
  wait.flow = subject.flow() != nullptr ? subject.flow()->id : 0;
  wait.cause = &cause;
  wait.severity = severity.value_or(cause.severity);

  // A wait can lead the verdict, so it claims room as an error does.
  Finding& finding = entry(cause, subject, wait.severity > Severity::note ? Severity::error : Severity::note);
  wait.finding = finding.index;
  OpenWait& open = open_waits_[id];
  const bool moved = open.finding != &finding;
  const bool worse = wait.severity > open.wait.severity;
  if (moved && open.finding != nullptr) release(open);
  open = {std::move(wait), &finding, moved ? open.finding : open.earlier};
  if (moved) {
    WaitTally& tally = wait_tallies_[&finding];
    ++tally.open;
    ++tally.upheld;
  }
  if (!moved && !worse) return;

  finding.active = true;
  if (!moved) --finding.count;  // the same occurrence, grown worse
  const PacketRef first = finding.first;
  occur(
      finding, open.wait.since, [&] { return open.wait.evidence(now_); }, open.wait.severity);
  if (!moved) finding.first = first;
  sink_.on_wait(open.wait);
}

void Publisher::downgrade(WaitId& id, const FindingKind& milder, const Subject& subject, Severity severity) {
  if (id == 0) return;
  const OpenWait was = open_waits_.at(id);
  Finding& refuted = *was.finding;
  const bool same_kind = refuted.kind == &milder;
  if (Finding* before = log_.find(milder, subject); before != nullptr && before == was.earlier) {
    --before->count;  // this wait began there
  }
  Wait wait = was.wait;
  wait.ended = now_;
  const std::string sentence = wait.sentence(now_);
  wait.ended.reset();
  if (!same_kind) wait.advice.clear();
  this->wait(id, milder, subject, std::move(wait), severity);
  end_wait(id);

  if (--wait_tallies_[&refuted].upheld > 0) return;
  refuted.severity = same_kind ? std::min(refuted.severity, severity) : Severity::note;
  if (same_kind) return;
  restate(refuted,
          {sentence + ", which then answered", "Nothing: the peer was slow or cut off for a while."});
}

void Publisher::downgrade(const FindingKind& kind, const Subject& subject, Severity severity) {
  Finding* finding = log_.find(kind, subject);
  if (finding != nullptr && !finding->active) finding->severity = std::min(finding->severity, severity);
}

void Publisher::release(const OpenWait& open) {
  WaitTally& tally = wait_tallies_[open.finding];
  Wait ended = open.wait;
  ended.ended = now_;
  if (ended.duration(now_) >= tally.longest) {
    tally.longest = ended.duration(now_);
    restate(*open.finding, ended.evidence(now_));
  }
  if (--tally.open == 0) deactivate(*open.finding);
}

void Publisher::close_wait(WaitId id) {
  auto node = open_waits_.extract(id);
  release(node.mapped());
  Wait& wait = node.mapped().wait;
  wait.ended = now_;
  sink_.on_wait(wait);
  const Duration duration = wait.duration(now_);
  ended_waits_.emplace(duration, std::move(wait));
  if (ended_waits_.size() > capture::limit.ended_waits.cap) ended_waits_.erase(ended_waits_.begin());
}

void Publisher::fire_timers(Time until) {
  in_frame_ = false;
  while (timers_.next() <= until) {
    now_ = std::max(now_, timers_.next());
    timers_.fire_next();
  }
}

}  // namespace fabscope
