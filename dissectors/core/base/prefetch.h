#pragma once

#include <cstddef>

namespace fabscope {

/// Asks for an object's memory ahead of its use. The pointer need not be valid.
template <typename T>
[[gnu::always_inline]] inline void prefetch(const T* object, std::size_t bytes = sizeof(T)) {
  constexpr std::size_t kCacheLine = 64;
  const auto* first = reinterpret_cast<const char*>(object);
  for (std::size_t offset = 0; offset < bytes; offset += kCacheLine) __builtin_prefetch(first + offset);
  __builtin_prefetch(first + bytes - 1);
  asm volatile("");  // or GCC drops calls to a function that only prefetches, as having no effect
}

/// For the members of one object from `first` up to `end`.
[[gnu::always_inline]] inline void prefetch_between(const void* first, const void* end) {
  const auto* start = static_cast<const char*>(first);
  prefetch(start, static_cast<std::size_t>(static_cast<const char*>(end) - start));
}

}  // namespace fabscope
