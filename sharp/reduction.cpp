#include "sharp/reduction.h"

#include <array>
#include <cassert>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "sharp/instruction_set.h"

#define HWY_TARGET_INCLUDE "sharp/reduction.cpp"
#include <hwy/foreach_target.h>

#include "sharp/formats_inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::sharp::HWY_NAMESPACE {
namespace {

using Operands = std::span<const std::byte* const>;

/// On floats, min and max are IEEE 754's minimum and maximum: a NaN wins, and -0 is below +0.
template <Operator Op, class Vector>
HWY_INLINE Vector combine(Vector a, Vector b) {
  if constexpr (Op == Operator::kSum) {
    return hn::Add(a, b);
  } else if constexpr (Op == Operator::kProduct) {
    return hn::Mul(a, b);
  } else if constexpr (std::is_integral_v<hn::TFromV<Vector>>) {
    return Op == Operator::kMin ? hn::Min(a, b) : hn::Max(a, b);
  } else {
    const auto a_wins = hn::Or(hn::IsNaN(a), Op == Operator::kMin ? hn::Lt(a, b) : hn::Gt(a, b));
    // Equal values differ at most in the sign of a zero.
    const Vector tie = Op == Operator::kMin ? hn::Or(a, b) : hn::And(a, b);
    return hn::IfThenElse(hn::Eq(a, b), tie, hn::IfThenElse(a_wins, a, b));
  }
}

/// Reduces the bytes from `at` on. Each vector is read from all operands before it is written,
/// which is what lets `out` be any of them.
template <class Format, Operator Op>
void fold(Operands operands, std::span<std::byte> out, std::size_t at) {
  const std::size_t step = Format::vector_bytes();
  const Operands rest = operands.subspan(1);
  for (; at + step <= out.size(); at += step) {
    auto result = Format::load(operands.front() + at);
    for (const std::byte* operand : rest) result = combine<Op>(result, Format::load(operand + at));
    Format::store(result, out.data() + at);
  }
  if (at == out.size()) return;

  // The tail takes the same instructions, by way of a padded copy.
  const std::size_t tail = out.size() - at;
  std::array<std::byte, HWY_MAX_BYTES> padded{};
  std::memcpy(padded.data(), operands.front() + at, tail);
  auto result = Format::load(padded.data());
  for (const std::byte* operand : rest) {
    std::memcpy(padded.data(), operand + at, tail);
    result = combine<Op>(result, Format::load(padded.data()));
  }
  Format::store(result, padded.data());
  std::memcpy(out.data() + at, padded.data(), tail);
}

template <class Format, class ForProducts = Format>
void fold(Operator op, Operands operands, std::span<std::byte> out) {
  switch (op) {
    case Operator::kAverage:
    case Operator::kSum: fold<Format, Operator::kSum>(operands, out, 0); break;
    case Operator::kProduct: fold<ForProducts, Operator::kProduct>(operands, out, 0); break;
    case Operator::kMin: fold<Format, Operator::kMin>(operands, out, 0); break;
    case Operator::kMax: fold<Format, Operator::kMax>(operands, out, 0); break;
  }
}

/// Adds two vectors from each operand, and returns a `witness` that is NaN if either sum is. One
/// multiply-add watches both, on execution units that the additions leave idle.
HWY_INLINE Floats add_pair(const std::byte* a, const std::byte* b, std::byte* out, std::size_t at,
                           Floats witness) {
  const std::size_t next = at + Native<float>::vector_bytes();
  const Floats low = hn::Add(Native<float>::load(a + at), Native<float>::load(b + at));
  const Floats high = hn::Add(Native<float>::load(a + next), Native<float>::load(b + next));
  hn::StoreU(low, kFloats, reinterpret_cast<float*>(out + at));
  hn::StoreU(high, kFloats, reinterpret_cast<float*>(out + next));
  return hn::MulAdd(low, high, witness);
}

/// The step of a ring, and most of all the work. NaNs are rare, so the loop only watches for them
/// and a second pass makes them canonical. A false alarm, from huge values, changes no bit.
void add_two_float32(Operands operands, std::span<std::byte> out) {
  const std::byte* a = operands[0];
  const std::byte* b = operands[1];
  const std::size_t pair = 2 * Native<float>::vector_bytes();
  // Starting from one keeps the witnesses out of the subnormals, which some CPUs take slowly.
  Floats first = hn::Set(kFloats, 1.0F);
  Floats second = first;
  Floats third = first;
  Floats fourth = first;
  const std::size_t at = out.size() - out.size() % (4 * pair);
  for (std::byte* to = out.data(); to != out.data() + at;
       to += 4 * pair, a += 4 * pair, b += 4 * pair) {
    first = add_pair(a, b, to, 0, first);
    second = add_pair(a, b, to, pair, second);
    third = add_pair(a, b, to, 2 * pair, third);
    fourth = add_pair(a, b, to, 3 * pair, fourth);
  }
  const auto saw_nan = hn::IsNaN(hn::Add(hn::Add(first, second), hn::Add(third, fourth)));
  if (at != out.size()) fold<Native<float>, Operator::kSum>(operands, out, at);
  if (!hn::AllFalse(kFloats, saw_nan)) {
    const std::array<const std::byte*, 1> sums{out.data()};
    fold<Native<float>, Operator::kSum>(sums, out, 0);
  }
}

void reduce_on_target(Reduction reduction, Operands operands, std::span<std::byte> out) {
  const auto [type, op] = reduction;
  if (type == DataType::kFloat32 && adds(op) && operands.size() == 2) {
    add_two_float32(operands, out);
    return;
  }
  switch (type) {
    case DataType::kFloat32: fold<Native<float>>(op, operands, out); break;
    case DataType::kFloat64: fold<Native<double>>(op, operands, out); break;
    case DataType::kFloat16: fold<Float16>(op, operands, out); break;
    case DataType::kBfloat16: fold<Bfloat16>(op, operands, out); break;
    case DataType::kInt32: fold<Native<std::int32_t>>(op, operands, out); break;
    case DataType::kInt64: fold<Native<std::int64_t>>(op, operands, out); break;
    case DataType::kFloat8E4M3: fold<Float8E4M3>(op, operands, out); break;
    case DataType::kFloat8E5M2: fold<Float8E5M2>(op, operands, out); break;
    case DataType::kInt8: fold<Native<std::int8_t>, WidenedByte>(op, operands, out); break;
    case DataType::kUint8: fold<Native<std::uint8_t>, WidenedByte>(op, operands, out); break;
  }
}

}  // namespace
}  // namespace weft::sharp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::sharp {

void reduce(Reduction reduction, std::span<const std::byte* const> operands,
            std::span<std::byte> out) {
  assert(!operands.empty());
  assert((out.size() & static_cast<std::size_t>(size_of(reduction.type).count() - 1)) == 0);
  WEFT_DISPATCH(reduce_on_target)(reduction, operands, out);
}

}  // namespace weft::sharp
#endif
