#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "dissectors/core/cursor.h"
#include "dissectors/core/time.h"

namespace fabscope::net {

inline std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
  const auto product = static_cast<__uint128_t>(a ^ 0xa0761d6478bd642fU) * (b ^ 0xe7037ed1a0b428dbU);
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
}

/// Hashes the start of a transport packet, which holds every sequence number that we know of. The UDP or TCP
/// checksum at `checksum_offset` is left out: offload fills it in between two capture points.
inline std::uint64_t fingerprint(std::uint64_t seed, Payload transport, std::size_t checksum_offset = 64) {
  Cursor in(transport, ByteOrder::little);
  const auto word = [&] {
    const std::size_t at = checksum_offset - in.offset();
    return in.u64() & ~(at < 8 ? std::uint64_t{0xffff} << (8 * at) : 0);
  };
  std::array words{word(), word(), word(), word(), word(), std::uint64_t{0}};
  words.back() = in.u32();
  words.back() |= std::uint64_t{in.u16()} << 32;  // 46 bytes: the least that an Ethernet frame holds
  return mix(mix(words[0], words[1]) ^ seed, mix(words[2], words[3]) + 3 * mix(words[4], words[5]));
}

/// Tells a second sighting of one transmission from a resend of the same bytes.
///
/// Resends come as little as 14 us apart, so time alone never decides. A copy is a second sighting if it was
/// seen from another vantage (file, interface, direction or encapsulation), or has the same IPv4 id within 1
/// ms.
class Sightings {
 public:
  /// `numbered` says that the fingerprint covers a non-zero IPv4 id.
  bool seen_before(std::uint64_t fingerprint, std::uint64_t vantage, bool numbered, Time time) {
    Bucket& bucket = buckets_[fingerprint % kBuckets];
    const std::uint64_t key = (fingerprint & ~kVantageBits) | (vantage & kVantageBits);
    Sighting* replaced = bucket.slots.data();
    for (Sighting& earlier : bucket.slots) {
      if (((earlier.key ^ key) & ~kVantageBits) == 0) [[unlikely]] {
        const Duration age = time - earlier.time;
        const bool elsewhere = earlier.key != key;
        if (elsewhere ? age <= (numbered ? kNumberedElsewhere : kElsewhere) : numbered && age <= kMirrored) {
          return true;
        }
        replaced = &earlier;
        break;
      }
      replaced = earlier.time < replaced->time ? &earlier : replaced;
    }
    *replaced = {key, time};
    return false;
  }

 private:
  static constexpr Duration kMirrored = 1ms;
  static constexpr Duration kElsewhere = 100ms;  // below the timers that resend along another path
  static constexpr Duration kNumberedElsewhere = 1s;
  static constexpr std::size_t kBuckets = 4096;
  static constexpr std::uint64_t kVantageBits = 0xffff;

  struct Sighting {
    std::uint64_t key = 0;
    Time time;
  };
  struct alignas(64) Bucket {
    std::array<Sighting, 4> slots;
  };

  std::vector<Bucket> buckets_{kBuckets};
};

}  // namespace fabscope::net
