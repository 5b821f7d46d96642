/// Zeroed memory for tensors, messages and slots.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "core/setting.h"
#include "core/units.h"

namespace weft {

class Buffer {
 public:
  Buffer() = default;
  /// Large buffers take pages as they are first touched.
  explicit Buffer(Bytes size);

  /// Null if the buffer is empty.
  [[nodiscard]] std::byte* data() const { return memory_.get(); }
  [[nodiscard]] std::span<std::byte> bytes() const {
    return {data(), memory_ ? memory_.get_deleter().size : 0};
  }

 private:
  struct Release {
    std::size_t size;
    void operator()(std::byte* memory) const;
  };
  std::unique_ptr<std::byte, Release> memory_;
};

/// `payload: real` moves and checks bytes; `none` moves their lengths, in the same time.
enum class PayloadMode { kReal, kNone };
constexpr auto names_of(PayloadMode /*tag*/) {
  return std::array{Named<PayloadMode>{"real", PayloadMode::kReal},
                    Named<PayloadMode>{"none", PayloadMode::kNone}};
}

inline Buffer buffer_for(PayloadMode mode, Bytes size) {
  return mode == PayloadMode::kReal ? Buffer{size} : Buffer{};
}

}  // namespace weft
