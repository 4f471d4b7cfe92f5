#include "dissectors/core/model/type_counts.h"

#include <algorithm>

namespace fabscope {

void TypeCounter::add_new(std::uint8_t type, std::uint64_t count) {
  // In front, so that steady traffic is not searched for behind the handshake.
  entries_.insert(entries_.begin(), count << kTypeBits | type);
}

std::uint64_t TypeCounter::total() const {
  std::uint64_t sum = 0;
  for (const std::uint64_t entry : entries_) sum += entry >> kTypeBits;
  return sum;
}

TypeCounts TypeCounter::named(ValueNames types) const {
  TypeCounts counts;
  for (const ValueName& type : types) {
    const auto found = std::ranges::find(entries_, type.value, type_of);
    if (found != entries_.end()) counts.emplace_back(type.name, *found >> kTypeBits);
  }
  return counts;
}

}  // namespace fabscope
