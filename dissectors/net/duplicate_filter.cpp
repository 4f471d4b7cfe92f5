#include "dissectors/net/duplicate_filter.h"

namespace fabscope::net {
namespace {

constexpr Duration kMirrored = 1ms;
constexpr Duration kElsewhere = 100ms;  // below the timers that resend along another path
constexpr Duration kNumberedElsewhere = 1s;

}  // namespace

bool DuplicateFilter::look_up(Sighting sighting, bool numbered) {
  constexpr std::size_t kBuckets = kRemembered / 4;
  if (buckets_.empty()) {
    buckets_.resize(kBuckets);
    for (std::size_t index = logged_ - std::min(logged_, kRemembered); index < logged_; ++index) {
      look_up(log_[index % kRemembered], false);
    }
  }
  Bucket& bucket = buckets_[(sighting.key >> 16) % kBuckets];
  Sighting* replaced = bucket.slots.data();
  for (Sighting& earlier : bucket.slots) {
    if (((earlier.key ^ sighting.key) & ~kVantageBits) == 0) [[unlikely]] {
      const Duration age = sighting.time - earlier.time;
      const bool elsewhere = earlier.key != sighting.key;
      if (elsewhere ? age <= (numbered ? kNumberedElsewhere : kElsewhere) : numbered && age <= kMirrored) {
        return true;
      }
      replaced = &earlier;
      break;
    }
    replaced = earlier.time < replaced->time ? &earlier : replaced;
  }
  *replaced = sighting;
  return false;
}

}  // namespace fabscope::net
