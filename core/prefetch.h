/// Asks for memory before it is needed. In a large fabric each node has left the cache by its next
/// turn, and waiting for one line after another would take most of a run.
#pragma once

#include <cstddef>
#include <cstdint>

namespace weft {

inline constexpr std::size_t kCacheLine = 64;

/// Any address will do, null too.
[[gnu::always_inline]] inline void prefetch(const void* start, std::size_t size = 1) {
  const auto first = reinterpret_cast<std::uintptr_t>(start);
  for (std::size_t offset = 0; offset < size; offset += kCacheLine) {
    // GCC takes a function of nothing but `__builtin_prefetch` for one without effect, and drops
    // it.
    asm volatile("prefetcht0 (%0)" : : "r"(first + offset));
  }
}

}  // namespace weft
