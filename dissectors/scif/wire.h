#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "dissectors/core/model/field.h"

/// The receive ring of Open MPI's SCIF transport (btl/scif, 1.7.4 to 3.1), and the ob1 headers inside it.
namespace fabscope::scif {

constexpr std::uint32_t kSlot = 64;  ///< fragments start at multiples of this; the first slot holds two words
constexpr std::uint32_t kPage = 4096;
constexpr std::uint32_t kLapBit = 1U << 31;
constexpr std::uint8_t kFirstTag = 0x20;
constexpr std::uint8_t kSkipTag = 0xff;
constexpr std::uint8_t kNetworkOrderFlag = 2;

/// Builds with SCIF_USE_SEQ put a sequence number before each fragment.
enum class Header : std::uint8_t { plain = 4, sequenced = 8 };

/// An ob1 type has the number of its tag.
enum class Type : std::uint8_t { other = 0, match = 0x41, rndv, rget, ack, nack, frag, get, put, fin };

inline constexpr auto kTypeNames = std::to_array<ValueName>({{0x41, "MATCH"},
                                                             {0x42, "RNDV"},
                                                             {0x43, "RGET"},
                                                             {0x44, "ACK"},
                                                             {0x45, "NACK"},
                                                             {0x46, "FRAG"},
                                                             {0x47, "GET"},
                                                             {0x48, "PUT"},
                                                             {0x49, "FIN"},
                                                             {0, "OTHER"}});

/// What a receive is matched against.
struct Envelope {
  std::uint16_t communicator = 0;
  std::int32_t source = 0;
  std::int32_t tag = 0;
  std::uint16_t seq = 0;
};

struct Fragment {
  std::uint32_t seq = 0;
  std::uint8_t tag = 0;
  std::uint16_t size = 0;  ///< of the payload
  Type type = Type::other;
  std::optional<Envelope> envelope;
  std::optional<std::uint64_t> message_length;
  std::optional<std::uint64_t> message_offset;
  std::optional<std::size_t> data_length;
  const char* defect = nullptr;

  bool skip() const { return tag == kSkipTag; }
};

}  // namespace fabscope::scif
