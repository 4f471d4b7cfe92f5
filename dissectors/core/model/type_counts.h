#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/container/inlined_vector.h>

#include "dissectors/core/model/field.h"

namespace fabscope {

/// Messages by type, in the protocol's order and without zeros.
using TypeCounts = std::vector<std::pair<std::string_view, std::uint64_t>>;

/// Counts messages by type code. A flow uses few of its protocol's types, so only those take room.
class TypeCounter {
 public:
  void add(std::uint8_t type, std::uint64_t count = 1) {
    for (std::uint64_t& entry : entries_) {
      if (type_of(entry) != type) continue;
      entry += count << kTypeBits;
      return;
    }
    add_new(type, count);
  }
  void add(const TypeCounter& other) {
    for (const std::uint64_t entry : other.entries_) add(type_of(entry), entry >> kTypeBits);
  }

  void clear() { entries_.clear(); }

  std::uint64_t total() const;
  TypeCounts named(ValueNames types) const;

 private:
  static constexpr int kTypeBits = 8;

  static std::uint8_t type_of(std::uint64_t entry) { return static_cast<std::uint8_t>(entry); }
  void add_new(std::uint8_t type, std::uint64_t count);

  absl::InlinedVector<std::uint64_t, 2> entries_;  // the count above the type, the newest type first
};

}  // namespace fabscope
