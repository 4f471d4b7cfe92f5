#include "dissectors/net/tcp/connect_attempts.h"

#include <fmt/format.h>

namespace fabscope::net {
namespace {

using Step = ConnectEvent::Step;

/// A scanner gives each port a second or two. Linux's fourth or sixth SYN comes after this.
constexpr int kStallsUntilUnanswered = 2;
constexpr std::uint32_t kMinRefusals = 3;
constexpr int kRefusedUntilError = 6;  // times Config::refused
/// The pause that a program may take between two dials, however quick its first ones were.
constexpr Duration kRetryPause = 15s;
constexpr Duration kLongestSynGap = 66s;

EndpointPair key_of(const ConnectEvent& event) { return {event.dialer.with_port(0), event.listener}; }

Subject subject_of(const EndpointPair& key) { return {Party::host_of(key.lower), Party::of(key.higher)}; }

const FindingKind& kind_of(const ConnectRun& run) {
  return run.refusals > 0 ? finding.connect_refused : finding.connect_unanswered;
}

std::string outcome_of(const ConnectRun& run) {
  if (run.refusals == 0) return counted(run.syns, "SYN") + " unanswered";
  return fmt::format("refused {} {}", times(run.refusals),
                     run.icmp_from.known() ? "by ICMP from " + run.icmp_from.host_text() : "with RST");
}

}  // namespace

Time ConnectAttempts::Run::lapse() const { return last + std::max(3 * longest_gap, kRetryPause); }

EvictionRank ConnectAttempts::Run::eviction_rank() const {
  return {wait != 0        ? EvictionRank::Tier::waiting
          : facts.syns > 2 ? EvictionRank::Tier::unconfirmed
                           : EvictionRank::Tier::idle,
          last};
}

void ConnectAttempts::count(ConnectEvent& event) {
  const EndpointPair key = key_of(event);
  const Time now = event.packet.time;
  event.waits = this;
  Run* run = runs_.find(key);
  if (event.step == Step::accepted) {
    if (run == nullptr) return;
    event.run = run->facts;
    return runs_.erase(key, [&](Run& over) { end(over, true); });
  }

  if (run == nullptr) run = &runs_.insert(key, [this](Run& evicted) { out_.end_wait(evicted.wait); });
  // The kernel's own retry belongs to the run, however long its back-off has grown.
  const bool kernel_retry = event.syns > 1 && now - run->last <= kLongestSynGap;
  if (run->facts.syns > 0 && now > run->lapse() && !kernel_retry) end(*run, false);
  if (run->facts.syns == 0) {
    run->key = key;
    run->facts.first = event.packet;
    run->last = now;
  }
  if (event.step == Step::sent) {
    ++run->facts.syns;
    run->longest_gap = std::max(run->longest_gap, now - std::exchange(run->last, now));
  } else {
    ++run->facts.refusals;
    run->facts.icmp_from = event.error != nullptr ? event.error->reporter : Endpoint();
  }
  event.run = run->facts;
}

void ConnectAttempts::judge(const ConnectEvent& event, bool explained) {
  const ConnectRun& facts = event.run;
  if (event.step == Step::accepted || (facts.syns < 2 && !explained)) return;
  const EndpointPair key = key_of(event);
  Run& run = *runs_.find(key);
  run.reported |= explained;
  if (explained) return withdraw(event);

  const Duration lasted = event.packet.time - facts.first.time;
  const bool refused = facts.refusals > 0;
  // A SYN from a new port may yet be answered, so only those before it have failed.
  const bool due =
      refused ? event.step != Step::sent && facts.refusals >= kMinRefusals && lasted >= config_.refused
              : (event.syns > 1 || facts.syns > 3) && lasted >= kStallsUntilUnanswered * config_.stall;
  if (!due) return;

  const Subject subject = subject_of(key);
  run.reported = true;
  const bool broken = lasted >= (refused ? kRefusedUntilError * config_.refused : config_.dead);
  out_.wait(run.wait, kind_of(facts), subject,
            {subject.src(), subject.dst(), "to accept a connection", outcome_of(facts), facts.first},
            broken ? Severity::error : Severity::warning);
  if (!run.expiry) {
    run.expiry = std::make_unique<Timer>(out_.timers(), [this, &run](Time now) {
      now >= run.lapse() ? end(run, false) : run.expiry->arm(run.lapse());
    });
  }
  run.expiry->arm(run.lapse());
}

void ConnectAttempts::finish() {
  for (const Run* run : runs_.in_order()) {
    const ConnectRun& facts = run->facts;
    if (run->reported || (facts.refusals == 0 && facts.syns < 2)) continue;
    out_.raise(
        kind_of(facts), {}, facts.first,
        [&] {
          return fmt::format("{} dialled {} in vain (packet {}, {})", run->key.lower.host_text(),
                             run->key.higher.text(), facts.first.id.record(), outcome_of(facts));
        },
        Severity::note);
  }
}

void ConnectAttempts::withdraw(const ConnectEvent& event) {
  const EndpointPair key = key_of(event);
  Run* run = runs_.find(key);
  if (run != nullptr && run->wait != 0)
    out_.downgrade(run->wait, kind_of(run->facts), subject_of(key), Severity::note);
}

/// A listener that only came up late is no fault, and nor is a dialer that soon gave up.
void ConnectAttempts::end(Run& run, bool accepted) {
  const bool refused = run.facts.refusals > 0;
  const bool brief = run.last - run.facts.first.time < config_.dead;
  if (run.wait != 0 && (accepted || brief)) {
    out_.downgrade(run.wait, kind_of(run.facts), subject_of(run.key),
                   refused || brief ? Severity::note : Severity::warning);
  }
  out_.end_wait(run.wait);
  run.facts = {};
  run.longest_gap = {};
}

}  // namespace fabscope::net
