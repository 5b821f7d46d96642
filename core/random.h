/// Hashing and random streams in our own arithmetic, so that a seed repeats on every machine.
#pragma once

#include <cstdint>

#include "core/units.h"

namespace weft {

inline constexpr std::uint64_t kGoldenGamma = 0x9e3779b97f4a7c15;

/// The SplitMix64 finaliser (Steele, Lea and Flood, 2014): a bijection that avalanches.
constexpr std::uint64_t mix(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

template <class... Values>
constexpr std::uint64_t hash(std::uint64_t seed, Values... values) {
  ((seed = mix((seed + 1) * kGoldenGamma + static_cast<std::uint64_t>(values))), ...);
  return seed;
}

/// Maps a hash onto [0, bound).
constexpr std::uint64_t scale_hash(std::uint64_t value, std::uint64_t bound) {
  return static_cast<std::uint64_t>((Int128{value >> 1} * bound) >> 63);
}

class Random {
 public:
  constexpr explicit Random(std::uint64_t seed) : state_(seed) {}

  constexpr std::uint64_t next() { return mix(state_ += kGoldenGamma); }
  constexpr std::uint64_t below(std::uint64_t bound) { return scale_hash(next(), bound); }
  constexpr bool chance(double probability) {
    return static_cast<double>(next() >> 11) * 0x1p-53 < probability;
  }

 private:
  std::uint64_t state_;
};

}  // namespace weft
