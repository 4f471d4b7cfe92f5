#pragma once

#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "dissectors/core/base/hash.h"
#include "dissectors/core/base/time.h"
#include "dissectors/core/model/cursor.h"

namespace fabscope::net {

/// Hashes the start of a transport packet, which holds every sequence number that we know of. The UDP or TCP
/// checksum at `checksum_offset` is left out: offload fills it in between two capture points.
[[gnu::always_inline]] inline std::uint64_t fingerprint(std::uint64_t seed, Payload transport,
                                                        std::size_t checksum_offset = 64) {
  Cursor in(transport, ByteOrder::little);
  const auto word = [&]() __attribute__((always_inline)) {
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
class DuplicateFilter {
 public:
  struct Transmission {
    std::uint64_t fingerprint;
    std::uint64_t hosts;  ///< a hash of the two addresses
    std::uint64_t vantage;
    std::uint32_t number;  ///< the IPv4 id, which the fingerprint covers; 0 if there is none
    Time time;
  };

  [[gnu::always_inline]] bool seen_before(const Transmission& seen) {
    const Sighting sighting{(seen.fingerprint & ~kVantageBits) | (seen.vantage & kVantageBits), seen.time};
    if (buckets_.empty() && is_plainly_new(seen)) [[likely]] {
      log_[logged_++ % kRemembered] = sighting;
      return false;
    }
    return look_up(sighting, seen.number != 0);
  }

 private:
  static constexpr std::size_t kRemembered = 16384;
  static constexpr std::uint64_t kVantageBits = 0xffff;

  struct Sighting {
    std::uint64_t key = 0;
    Time time;
  };
  struct alignas(64) Bucket {
    std::array<Sighting, 4> slots;
  };

  // Most captures have one vantage and no duplicate, and a hash table would cost each of their packets a
  // cache miss. So sightings are only logged until the first sign of either.
  [[gnu::always_inline]] bool is_plainly_new(const Transmission& seen) {
    const auto vantage = static_cast<std::uint32_t>(seen.vantage) | 1;
    const std::uint32_t usual =
        std::exchange(vantage_of_hosts_[seen.hosts % vantage_of_hosts_.size()], vantage);
    if (usual != vantage && usual != 0) return false;
    const auto print = static_cast<std::uint32_t>(seen.fingerprint >> 32);
    return seen.number == 0 ||
           std::exchange(print_of_number_[(seen.hosts + seen.number) % print_of_number_.size()], print) !=
               print;
  }
  bool look_up(Sighting sighting, bool numbered);

  std::array<std::uint32_t, 4096> vantage_of_hosts_{};
  std::array<std::uint32_t, 1024> print_of_number_{};
  std::vector<Sighting> log_{kRemembered};
  std::size_t logged_ = 0;
  std::vector<Bucket> buckets_;
};

}  // namespace fabscope::net
