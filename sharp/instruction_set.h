/// Which of the kernels' builds runs. Highway's own choice needs its shared library, whose loading
/// takes 4 ms of every process: a twentieth of a whole run on 128 hosts.
#pragma once

#include <array>
#include <cstddef>

#include "core/setting.h"

namespace weft::sharp {

/// Each needs all that those before it need.
enum class InstructionSet { kScalar, kSse4, kAvx2 };
constexpr auto names_of(InstructionSet /*tag*/) {
  using enum InstructionSet;
  return std::to_array<Named<InstructionSet>>(
      {{"scalar", kScalar}, {"sse4", kSse4}, {"avx2", kAvx2}});
}

/// By the features that Highway compiles each for.
inline InstructionSet best_instruction_set() {
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("sse4.2") || !__builtin_cpu_supports("pclmul") ||
      !__builtin_cpu_supports("aes")) {
    return InstructionSet::kScalar;
  }
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                        __builtin_cpu_supports("bmi2");
  return has_avx2 ? InstructionSet::kAvx2 : InstructionSet::kSse4;
}

/// All give the same bits, so only a test lowers it.
inline InstructionSet& instruction_set() {
  static InstructionSet chosen = best_instruction_set();
  return chosen;
}

}  // namespace weft::sharp

/// The build of a kernel for `instruction_set()`.
#define WEFT_DISPATCH(kernel)                                                                   \
  std::array{HWY_CHOOSE_FALLBACK(kernel), HWY_CHOOSE_SSE4(kernel), HWY_CHOOSE_AVX2(kernel)}.at( \
      static_cast<std::size_t>(instruction_set()))
