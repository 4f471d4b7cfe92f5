#include "dissectors/net/neighbours.h"

#include <fmt/format.h>

namespace fabscope::net {
namespace {

// Requests of one round are a second apart. Closer ones are copies, as from both links of a bond.
constexpr Duration kShortestRepeat = 500ms;
constexpr Duration kLongestRepeat = 3s;
constexpr std::uint32_t kMinQuickRepeats = 4;
/// TCP's resends, each of which starts a round, come up to two minutes apart.
constexpr Duration kLongestPause = 130s;

Subject subject_of(const Endpoint& asker, const Endpoint& target) {
  return {Party::host_of(asker), Party::host_of(target)};
}

}  // namespace

Time Neighbours::Lookup::lapse() const {
  return last + std::clamp<Duration>(3 * longest_gap, 15s, kLongestPause);
}

EvictionRank Neighbours::Lookup::eviction_rank() const {
  using enum EvictionRank::Tier;
  return {wait != 0 ? waiting : quick_repeats > 2 ? unconfirmed : idle, last};
}

void Neighbours::on_request(const AddressResolution& request, PacketRef packet, bool overheard) {
  if (!request.sender.known() || request.sender == request.target) return;  // a probe or an announcement
  const EndpointPair key{request.sender, request.target};
  Lookup* found = lookups_.find(key);
  Lookup& lookup = found != nullptr
                       ? *found
                       : lookups_.insert(key, [this](Lookup& evicted) { out_.end_wait(evicted.wait); });

  const Duration gap = packet.time - lookup.last;
  if (lookup.requests > 0 && gap < kShortestRepeat) return;
  // A request that was not repeated was answered, in or out of sight.
  const bool answered = gap > kLongestRepeat && lookup.quick_repeats == 0;
  if (lookup.requests == 0 || answered || gap > kLongestPause) {
    out_.end_wait(lookup.wait);
    lookup = {.first = packet, .last = packet.time, .requests = 1};
    return;
  }
  ++lookup.requests;
  lookup.last = packet.time;
  lookup.longest_gap = std::max(lookup.longest_gap, gap);
  if (gap > kLongestRepeat || ++lookup.quick_repeats < kMinQuickRepeats) return;

  const Duration lasted = packet.time - lookup.first.time;
  lookup.severity = overheard ? Severity::note : lasted >= config_.dead ? Severity::error : Severity::warning;
  const Subject subject = subject_of(request.sender, request.target);
  out_.wait(lookup.wait, finding.host_unreachable, subject,
            {subject.src(), subject.dst(),
             request.target.family == Family::ipv4 ? "to answer ARP" : "to answer neighbour discovery",
             "asked " + times(lookup.requests), lookup.first},
            lookup.severity);
  if (!lookup.expiry) {
    lookup.expiry = std::make_unique<Timer>(out_.timers(), [this, &lookup](Time now) {
      now >= lookup.lapse() ? out_.end_wait(lookup.wait) : lookup.expiry->arm(lookup.lapse());
    });
  }
  lookup.expiry->arm(lookup.lapse());
}

void Neighbours::on_answer(const AddressResolution& answer) {
  const EndpointPair key{answer.target, answer.sender};
  if (lookups_.find(key) == nullptr) return;
  lookups_.erase(key, [&](Lookup& lookup) {
    out_.downgrade(lookup.wait, finding.host_unreachable, subject_of(answer.target, answer.sender),
                   std::min(lookup.severity, Severity::warning));
  });
}

}  // namespace fabscope::net
