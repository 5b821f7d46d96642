/// A merge sort without branches. On the few dozen arrivals of a window, `std::sort` spends most of
/// its time on comparisons that the CPU has guessed wrong.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace weft::runtime {

constexpr std::size_t room_to_sort(std::size_t count) { return 2 * (count + 4); }

/// Merges two sorted runs that lie side by side and whose lengths differ by one at most. It works
/// from both ends at once, which halves the chain of dependent steps and needs no test for the end
/// of a run.
inline void merge_halves(const std::uint64_t* keys, std::size_t count, std::uint64_t* out) {
  const std::uint64_t* left = keys;
  const std::uint64_t* right = keys + count / 2;
  const std::uint64_t* left_end = right;
  const std::uint64_t* right_end = keys + count;
  std::uint64_t* out_end = out + count;
  for (std::size_t step = count / 2; step > 0; --step) {
    const std::size_t from_right = *right < *left ? 1 : 0;
    *out++ = std::min(*left, *right);
    left += 1 - from_right;
    right += from_right;
    const std::size_t from_left = right_end[-1] < left_end[-1] ? 1 : 0;
    *--out_end = std::max(left_end[-1], right_end[-1]);
    left_end -= from_left;
    right_end -= 1 - from_left;
  }
  if (count % 2 != 0) *out = *(left < left_end ? left : right);
}

/// Puts the sorted keys at `out` if `moves`, and otherwise leaves them at `keys`.
inline void sort_keys(std::uint64_t* keys, std::size_t count, std::uint64_t* out, bool moves) {
  constexpr std::size_t kFew = 8;
  if (count > kFew) {
    sort_keys(keys, count / 2, out, !moves);
    sort_keys(keys + count / 2, count - count / 2, out + count / 2, !moves);
    return merge_halves(moves ? keys : out, count, moves ? out : keys);
  }
  // A key's place is the number of those below it.
  std::array<std::uint64_t, kFew> few;
#pragma GCC unroll 8
  for (std::size_t index = 0; index < kFew; ++index) {
    few[index] = keys[index] | -static_cast<std::uint64_t>(index >= count);
  }
  std::uint64_t* const to = moves ? out : keys;
  for (std::size_t index = 0; index < count; ++index) {
    std::size_t below = 0;
#pragma GCC unroll 8
    for (const std::uint64_t other : few) below += other < few[index] ? 1 : 0;
    to[below] = few[index];
  }
}

/// The keys all differ, and stand at the start of `room_to_sort(count)`. Returns them in order.
inline const std::uint64_t* sort_keys(std::uint64_t* keys, std::size_t count) {
  sort_keys(keys, count, keys + count, false);
  return keys;
}

}  // namespace weft::runtime
