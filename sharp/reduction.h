/// The element types and operators of a reduction, and the kernels that apply them.
#pragma once

#include <cstddef>
#include <span>

#include "core/setting.h"
#include "core/units.h"

namespace weft::sharp {

enum class DataType { kFloat32, kFloat64, kFloat16, kBfloat16, kInt32, kInt64 };
/// The later names are those of nccl-tests and of common use.
constexpr auto names_of(DataType /*tag*/) {
  using enum DataType;
  return std::to_array<Named<DataType>>({{"float32", kFloat32},
                                         {"float64", kFloat64},
                                         {"float16", kFloat16},
                                         {"bfloat16", kBfloat16},
                                         {"int32", kInt32},
                                         {"int64", kInt64},
                                         {"float", kFloat32},
                                         {"double", kFloat64},
                                         {"half", kFloat16},
                                         {"fp32", kFloat32},
                                         {"fp64", kFloat64},
                                         {"fp16", kFloat16},
                                         {"bf16", kBfloat16},
                                         {"int", kInt32}});
}

constexpr Bytes size_of(DataType type) {
  if (type == DataType::kFloat16 || type == DataType::kBfloat16) return Bytes{2};
  return type == DataType::kFloat32 || type == DataType::kInt32 ? Bytes{4} : Bytes{8};
}

enum class Operator { kSum, kMin, kMax };
constexpr auto names_of(Operator /*tag*/) {
  using enum Operator;
  return std::to_array<Named<Operator>>({{"sum", kSum}, {"min", kMin}, {"max", kMax}});
}

struct Reduction {
  DataType type = DataType::kFloat32;
  Operator op = Operator::kSum;

  WEFT_FIELDS(type, op)
};

/// Sets each element of `out` to ((first op second) op third) ... of the operands, which are as
/// long as `out`, need no alignment, and are at least one. `out` may be one of them. Half types
/// combine in float32 and round once, to nearest even; integers wrap. Every CPU gives the same
/// bits.
void reduce(Reduction reduction, std::span<const std::byte* const> operands,
            std::span<std::byte> out);

}  // namespace weft::sharp
