#include "core/buffer.h"

#include <sys/mman.h>

#include <cstdlib>
#include <new>

namespace weft {
namespace {

/// From here on page faults cost more than the copies, unless the pages are huge.
constexpr std::size_t kMappedFrom = std::size_t{2} << 20;

std::byte* allocate(std::size_t size) {
  void* memory = nullptr;
  if (size < kMappedFrom) {
    memory = std::calloc(size, 1);
  } else {
    memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    madvise(memory, size, MADV_HUGEPAGE);
  }
  if (memory == nullptr) throw std::bad_alloc();
  return static_cast<std::byte*>(memory);
}

}  // namespace

Buffer::Buffer(Bytes size) {
  const auto count = static_cast<std::size_t>(size.count());
  if (count > 0) memory_ = {allocate(count), Release{count}};
}

void Buffer::Release::operator()(std::byte* memory) const {
  if (size < kMappedFrom) {
    std::free(memory);
  } else {
    munmap(memory, size);
  }
}

}  // namespace weft
