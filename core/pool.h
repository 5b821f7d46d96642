/// A free list of equal blocks, so that the packet path allocates nothing once it is warm.
#pragma once

#include <sanitizer/asan_interface.h>

#include <bit>
#include <cstddef>
#include <memory>
#include <vector>

namespace weft {

class Pool {
 public:
  static constexpr std::size_t kAlignment = 64;

  /// `block_size` is a multiple of `kAlignment`.
  explicit Pool(std::size_t block_size) : block_size_(block_size) {}

  void* take() {
    if (free_.empty()) grow();
    void* block = free_.back();
    free_.pop_back();
    ASAN_UNPOISON_MEMORY_REGION(block, block_size_);
    return block;
  }

  void give_back(void* block) {
    ASAN_POISON_MEMORY_REGION(block, block_size_);
    free_.push_back(block);
  }

 private:
  struct alignas(kAlignment) Line {};

  void grow() {
    constexpr std::size_t kBlocksPerSlab = 128;
    const std::size_t lines = block_size_ / kAlignment;
    std::vector<Line>& slab = slabs_.emplace_back(lines * kBlocksPerSlab);
    // So that `give_back`, which destructors call, never needs memory.
    free_.reserve(std::bit_ceil(slabs_.size() * kBlocksPerSlab));
    for (std::size_t block = kBlocksPerSlab; block-- > 0;) give_back(&slab[block * lines]);
  }

  std::size_t block_size_;
  std::vector<void*> free_;
  std::vector<std::vector<Line>> slabs_;
};

}  // namespace weft
