#pragma once

#include <cstddef>

namespace fabscope {

constexpr std::size_t kCacheLine = 64;

/// It and its callers must be inlined: GCC drops a call to a function that only prefetches.
[[gnu::always_inline]] inline void prefetch_bytes(const void* start, std::size_t size) {
  const auto* bytes = static_cast<const char*>(start);
  for (std::size_t offset = 0; offset < size - 1; offset += kCacheLine) __builtin_prefetch(bytes + offset);
  __builtin_prefetch(bytes + size - 1);
}

template <typename T>
[[gnu::always_inline]] inline void prefetch_object(const T& object) {
  prefetch_bytes(&object, sizeof object);
}

}  // namespace fabscope
