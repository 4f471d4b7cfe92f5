#include "capture/align/survey.h"

#include <algorithm>

#include "dissectors/core/model/capture_protocol.h"
#include "dissectors/core/model/cursor.h"

namespace fabscope::capture {
namespace {

constexpr std::size_t kFewestSamples = 1 << 8;
constexpr std::size_t kMostSamples = 1 << 17;
constexpr std::size_t kSamplesForEachDirection = 4;

// sll_pkttype, from linux/if_packet.h.
constexpr std::uint8_t kToThisHost = 0;
constexpr std::uint8_t kOutgoing = 4;

std::optional<std::uint8_t> cooked_direction(const Frame& frame) {
  if (frame.link != LinkType::linux_sll && frame.link != LinkType::linux_sll2) return std::nullopt;
  return Cursor(frame.data.from(frame.link == LinkType::linux_sll ? 1 : 10), ByteOrder::big).u8();
}

bool is_multicast(const Endpoint& address) {
  return address.family == Family::ipv4 ? address.low >> 29 == 0b111
                                        : address.family == Family::ipv6 && address.high >> 56 == 0xff;
}

Survey::Direction describe_direction(const Frame& frame, const Endpoint& src, const Endpoint& dst) {
  Survey::Direction direction{src, dst};
  if (frame.link == LinkType::ethernet) {
    Cursor in(frame.data, ByteOrder::big);
    for (std::uint64_t* mac : {&direction.dst_mac, &direction.src_mac}) {
      *mac = std::uint64_t{in.u16()} << 32;
      *mac |= in.u32();
    }
  }
  const std::uint8_t cooked = cooked_direction(frame).value_or(kToThisHost);
  direction.for_others = (direction.dst_mac >> 40 & 1) != 0 || is_multicast(dst) ||
                         (cooked != kToThisHost && cooked != kOutgoing);
  return direction;
}

}  // namespace

Surveyor::Surveyor(std::size_t files)
    : budget_(std::clamp(limit.clock_samples.cap / files, kFewestSamples, kMostSamples)) {}

void Surveyor::add(std::span<const Frame> frames) {
  for (const Frame& frame : frames) {
    if (frame.time <= Time()) continue;
    survey_.first = std::min(survey_.first, frame.time);
    survey_.last = std::max(survey_.last, frame.time);
    const Transmission* seen = reader_.read(frame);
    if (seen != nullptr && !seen->src.same_host(seen->dst)) sample(frame, *seen);
  }
}

void Surveyor::sample(const Frame& frame, const Transmission& seen) {
  const std::pair hosts(seen.src.with_port(0), seen.dst.with_port(0));
  auto place = places_.find(hosts);
  if (place == places_.end()) {
    if (places_.size() >= budget_ / kSamplesForEachDirection) return;
    place = places_.emplace(hosts, places_.size()).first;
    survey_.directions.push_back(describe_direction(frame, hosts.first, hosts.second));
    highest_kept_.push_back(UINT64_MAX);
  }
  Survey::Direction& direction = survey_.directions[place->second];
  direction.leaves |= cooked_direction(frame) == kOutgoing;
  direction.arrives |= cooked_direction(frame) == kToThisHost;
  direction.numbered |= seen.numbered;
  if (seen.identity > highest_kept_[place->second]) return;
  direction.samples.push_back({seen.identity, frame.time});
  if (++kept_ == budget_) thin_out();
}

void Surveyor::thin_out() {
  const std::size_t fair_share = budget_ / (2 * places_.size());
  for (std::size_t place = 0; place < places_.size(); ++place) {
    std::vector<Survey::Sample>& samples = survey_.directions[place].samples;
    if (samples.size() <= fair_share) continue;
    const auto cut = samples.begin() + static_cast<std::ptrdiff_t>(fair_share);
    std::ranges::nth_element(samples, cut, {}, &Survey::Sample::identity);
    // Every copy of the first identity to go goes with it, or the one left would look unique.
    const std::uint64_t first_dropped = cut->identity;
    highest_kept_[place] = std::max<std::uint64_t>(first_dropped, 1) - 1;
    kept_ -= std::erase_if(samples, [&](auto sample) { return sample.identity >= first_dropped; });
  }
}

Survey Surveyor::finish() && {
  for (Survey::Direction& direction : survey_.directions) {
    std::ranges::sort(direction.samples, {},
                      [](auto sample) { return std::pair(sample.identity, sample.time); });
    direction.samples.shrink_to_fit();
  }
  return std::move(survey_);
}

}  // namespace fabscope::capture
