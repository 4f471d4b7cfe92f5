#include "dissectors/net/duplicate_filter.h"

namespace fabscope::net {
namespace {

constexpr Duration kMirrored = 1ms;
constexpr Duration kElsewhere = 100ms;  // below the timers that resend along another path
constexpr Duration kElsewhereWithId = 1s;

}  // namespace

bool DuplicateFilter::learn_point(HostPair seen) {
  constexpr std::size_t kProbes = 16;
  for (std::size_t probe = 0; probe < kProbes; ++probe) {
    HostPair& slot = point_of_hosts_[(seen.hosts + probe) % kHostPairs];
    if (slot.point == 0) slot = seen;
    if (probe == 0 && slot.point == seen.point && !slot.passed && slot.hosts != seen.hosts)
      slot.hosts = HostPair::kSeveral;
    if (slot.hosts == seen.hosts || slot.hosts == HostPair::kSeveral) return slot.point == seen.point;
    slot.passed = true;
  }
  return false;
}

bool DuplicateFilter::look_up(Entry entry, bool has_id) {
  if (buckets_.empty()) {
    buckets_.resize(kBuckets);
    for (std::size_t index = logged_ - std::min(logged_, kRemembered); index < logged_; ++index) {
      look_up(log_[index % kRemembered], false);
    }
  }
  Bucket& bucket = buckets_[bucket_of(entry.key)];
  Entry* replaced = bucket.slots.data();
  for (Entry& earlier : bucket.slots) {
    if (((earlier.key ^ entry.key) & ~kPointBits) == 0) [[unlikely]] {
      const Duration age = entry.time - earlier.time;
      const bool elsewhere = earlier.key != entry.key;
      if (elsewhere ? age <= (has_id ? kElsewhereWithId : kElsewhere) : has_id && age <= kMirrored) {
        return true;
      }
      replaced = &earlier;
      break;
    }
    replaced = earlier.time < replaced->time ? &earlier : replaced;
  }
  *replaced = entry;
  return false;
}

}  // namespace fabscope::net
