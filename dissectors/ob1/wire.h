// The headers of ob1, Open MPI's point-to-point layer (pml_ob1_hdr.h). Every transport (BTL) carries the
// same.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "dissectors/core/model/field.h"

namespace fabscope::ob1 {

constexpr std::uint8_t kNetworkOrderFlag = 2;

/// The first byte of a header, which equals the tag that the transport sends it under.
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

/// Type::other for a tag that belongs to another layer.
inline Type type_of(std::uint8_t tag) { return name_of(kTypeNames, tag).empty() ? Type::other : Type{tag}; }

/// What a receive is matched against.
struct Envelope {
  std::uint16_t communicator = 0;
  std::int32_t source = 0;
  std::int32_t tag = 0;
  std::uint16_t seq = 0;
};

/// What a type lacks is empty.
struct Header {
  Type type = Type::other;
  std::optional<Envelope> envelope = {};
  std::optional<std::uint64_t> message_length = {};
  std::optional<std::uint64_t> message_offset = {};
  std::optional<std::size_t> data_length = {};  ///< of the application data after the header
  const char* defect = nullptr;
};

}  // namespace fabscope::ob1
