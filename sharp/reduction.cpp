#include "sharp/reduction.h"

#include <array>
#include <cassert>
#include <cstdint>
#include <cstring>
#include <type_traits>

// Highway compiles this file once for each instruction set: on x86, AVX2, SSE4 and scalar. The
// others would lengthen the build for kernels that mostly wait on memory.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_AVX3 | HWY_AVX3_DL)
#define HWY_TARGET_INCLUDE "sharp/reduction.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace weft::sharp::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Operands = std::span<const std::byte* const>;

constexpr hn::ScalableTag<float> kFloats;
constexpr hn::RebindToUnsigned<decltype(kFloats)> kWords;
constexpr hn::RebindToSigned<decltype(kFloats)> kSignedWords;
constexpr hn::Rebind<std::uint16_t, decltype(kFloats)> kHalves;
using Floats = hn::Vec<decltype(kFloats)>;
using Words = hn::Vec<decltype(kWords)>;

HWY_INLINE Words words(std::uint32_t value) { return hn::Set(kWords, value); }

/// Which NaN an addition returns depends on the CPU and on the order in which the compiler puts
/// its operands, so every NaN leaves as the positive quiet one with no payload.
template <class Vector>
HWY_INLINE Vector with_canonical_nan(Vector values) {
  const hn::DFromV<Vector> tag;
  const hn::RebindToUnsigned<decltype(tag)> bits;
  using Bits = hn::TFromD<decltype(bits)>;
  constexpr auto kQuiet = static_cast<Bits>(sizeof(Bits) == 4 ? 0x7fc0'0000 : 0x7ff8ULL << 48);
  return hn::IfThenElse(hn::IsNaN(values), hn::BitCast(tag, hn::Set(bits, kQuiet)), values);
}

/// Drops the low `Count` bits, rounding to nearest and ties to even.
template <int Count>
HWY_INLINE Words shift_right_rounding(Words bits) {
  const Words odd = hn::And(hn::ShiftRight<Count>(bits), words(1));
  return hn::ShiftRight<Count>(hn::Add(hn::Add(bits, odd), words((1U << (Count - 1)) - 1)));
}

// Highway's own conversions to the half types truncate, and on some targets lose infinities.

struct Bfloat16 {
  static HWY_INLINE Floats widen(Words half) {
    return hn::BitCast(kFloats, hn::ShiftLeft<16>(half));
  }
  static HWY_INLINE Words narrow(Floats values) {
    return shift_right_rounding<16>(hn::BitCast(kWords, with_canonical_nan(values)));
  }
};

struct Float16 {
  static constexpr std::uint32_t kSign = 0x8000;
  static constexpr std::uint32_t kInfinity = 0x7c00;
  static constexpr std::uint32_t kQuietNan = 0x7e00;
  static constexpr int kExtraFractionBits = 23 - 10;
  static constexpr std::uint32_t kExtraBias = (127 - 15) << 23;

  static HWY_INLINE Floats widen(Words half) {
    const Words magnitude = hn::AndNot(words(kSign), half);
    const Words normal = hn::Add(hn::ShiftLeft<kExtraFractionBits>(magnitude), words(kExtraBias));
    const Floats subnormal = hn::Mul(hn::ConvertTo(kFloats, hn::BitCast(kSignedWords, magnitude)),
                                     hn::Set(kFloats, 0x1p-24F));
    const Words exponent = hn::And(half, words(kInfinity));
    Words bits = hn::IfThenElse(hn::Eq(exponent, words(0)), hn::BitCast(kWords, subnormal), normal);
    bits =
        hn::IfThenElse(hn::Eq(exponent, words(kInfinity)), hn::Or(bits, words(0xff << 23)), bits);
    return hn::BitCast(kFloats, hn::Or(bits, hn::ShiftLeft<16>(hn::And(half, words(kSign)))));
  }

  static HWY_INLINE Words narrow(Floats values) {
    // Floats in [0.5, 1) are 2^-24 apart, as subnormal halves are, so the addition rounds to one.
    const Floats offset = hn::Set(kFloats, 0.5F);
    const Floats magnitude = hn::Min(hn::Abs(values), hn::Set(kFloats, 0x1p16F));
    const Words subnormal =
        hn::Sub(hn::BitCast(kWords, hn::Add(magnitude, offset)), hn::BitCast(kWords, offset));
    // The cap of 2^16 has the bits of infinity, and rounding up carries into the exponent.
    const Words normal = shift_right_rounding<kExtraFractionBits>(
        hn::Sub(hn::BitCast(kWords, magnitude), words(kExtraBias)));
    const auto is_subnormal = hn::RebindMask(kWords, hn::Lt(magnitude, hn::Set(kFloats, 0x1p-14F)));
    const Words sign = hn::And(hn::ShiftRight<16>(hn::BitCast(kWords, values)), words(kSign));
    return hn::IfThenElse(hn::RebindMask(kWords, hn::IsNaN(values)), words(kQuietNan),
                          hn::Or(sign, hn::IfThenElse(is_subnormal, subnormal, normal)));
  }
};

/// Elements that combine in the type in which they are stored.
template <class T>
struct Native {
  using Tag = hn::ScalableTag<T>;
  static HWY_INLINE std::size_t vector_bytes() { return hn::Lanes(Tag{}) * sizeof(T); }
  static HWY_INLINE hn::Vec<Tag> load(const std::byte* from) {
    return hn::LoadU(Tag{}, reinterpret_cast<const T*>(from));
  }
  static HWY_INLINE void store(hn::Vec<Tag> values, std::byte* to) {
    if constexpr (std::is_floating_point_v<T>) values = with_canonical_nan(values);
    hn::StoreU(values, Tag{}, reinterpret_cast<T*>(to));
  }
};

/// Elements of 16 bits that combine in float32.
template <class Half>
struct Widened {
  static HWY_INLINE std::size_t vector_bytes() { return hn::Lanes(kHalves) * 2; }
  static HWY_INLINE Floats load(const std::byte* from) {
    const auto halves = hn::LoadU(kHalves, reinterpret_cast<const std::uint16_t*>(from));
    return Half::widen(hn::PromoteTo(kWords, halves));
  }
  static HWY_INLINE void store(Floats values, std::byte* to) {
    const auto halves = hn::DemoteTo(kHalves, hn::BitCast(kSignedWords, Half::narrow(values)));
    hn::StoreU(halves, kHalves, reinterpret_cast<std::uint16_t*>(to));
  }
};

/// On floats, min and max are IEEE 754's minimum and maximum: a NaN wins, and -0 is below +0.
template <Operator Op, class Vector>
HWY_INLINE Vector combine(Vector a, Vector b) {
  if constexpr (Op == Operator::kSum) {
    return hn::Add(a, b);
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

template <class Format>
void fold(Operator op, Operands operands, std::span<std::byte> out) {
  switch (op) {
    case Operator::kSum: fold<Format, Operator::kSum>(operands, out, 0); break;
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
  if (type == DataType::kFloat32 && op == Operator::kSum && operands.size() == 2) {
    add_two_float32(operands, out);
    return;
  }
  switch (type) {
    case DataType::kFloat32: fold<Native<float>>(op, operands, out); break;
    case DataType::kFloat64: fold<Native<double>>(op, operands, out); break;
    case DataType::kFloat16: fold<Widened<Float16>>(op, operands, out); break;
    case DataType::kBfloat16: fold<Widened<Bfloat16>>(op, operands, out); break;
    case DataType::kInt32: fold<Native<std::int32_t>>(op, operands, out); break;
    case DataType::kInt64: fold<Native<std::int64_t>>(op, operands, out); break;
  }
}

}  // namespace
}  // namespace weft::sharp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::sharp {

HWY_EXPORT(reduce_on_target);

void reduce(Reduction reduction, std::span<const std::byte* const> operands,
            std::span<std::byte> out) {
  assert(!operands.empty());
  assert((out.size() & static_cast<std::size_t>(size_of(reduction.type).count() - 1)) == 0);
  HWY_DYNAMIC_DISPATCH(reduce_on_target)(reduction, operands, out);
}

}  // namespace weft::sharp
#endif
