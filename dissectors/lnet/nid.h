#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "dissectors/core/model/endpoint.h"

namespace fabscope::lnet {

/// A node's address on one LNet network: a type, a network number and an address, in 16, 16 and 32 bits.
struct Nid {
  static constexpr std::uint64_t kAny = UINT64_MAX;

  std::uint64_t bits = 0;

  /// On the network @mx0.
  static constexpr Nid mx(std::uint32_t ipv4) { return {std::uint64_t{12} << 48 | ipv4}; }
  /// Takes "a.b.c.d@mx", "a.b.c.d@o2ib3" and the like.
  static std::optional<Nid> parse(std::string_view text);

  std::uint32_t network() const { return static_cast<std::uint32_t>(bits >> 32); }
  std::string address_text() const;
  Party party() const;
  /// As Lustre writes it, such as "10.0.0.1@mx".
  std::string text() const;

  auto operator<=>(const Nid&) const = default;
};

}  // namespace fabscope::lnet
