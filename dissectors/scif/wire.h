#pragma once

#include <cstdint>

#include "dissectors/ob1/wire.h"

/// The receive ring of Open MPI's SCIF transport (btl/scif, 1.7.4 to 3.1).
namespace fabscope::scif {

constexpr std::uint32_t kSlot = 64;  ///< fragments start at multiples of this; the first slot holds two words
constexpr std::uint32_t kPage = 4096;
constexpr std::uint32_t kLapBit = 1U << 31;
constexpr std::uint8_t kFirstTag = 0x20;
constexpr std::uint8_t kSkipTag = 0xff;

/// Builds with SCIF_USE_SEQ put a sequence number before each fragment.
enum class Header : std::uint8_t { plain = 4, sequenced = 8 };

struct Fragment {
  std::uint32_t seq = 0;
  std::uint8_t tag = 0;
  std::uint16_t size = 0;  ///< of the payload
  ob1::Header ob1;
  const char* defect = nullptr;

  bool skip() const { return tag == kSkipTag; }
};

}  // namespace fabscope::scif
