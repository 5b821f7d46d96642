/// Elements of every type as their bits, for the tests of the kernels.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>
#include <vector>

#include "core/random.h"
#include "sharp/instruction_set.h"
#include "sharp/reduction.h"

namespace weft::sharp {

/// The bits of one element, and of all the elements of an operand.
using Bits = std::uint64_t;
using Elements = std::vector<Bits>;

inline constexpr std::array kTypes{DataType::kFloat32,    DataType::kFloat64,    DataType::kFloat16,
                                   DataType::kBfloat16,   DataType::kInt32,      DataType::kInt64,
                                   DataType::kFloat8E4M3, DataType::kFloat8E5M2, DataType::kInt8,
                                   DataType::kUint8};

inline std::size_t width_of(DataType type) {
  return static_cast<std::size_t>(size_of(type).count());
}

/// A binary format, worked from the definitions in IEEE 754 with libm: it shares no step with the
/// kernels' shifts and masks.
struct Format {
  int exponent_bits;
  int fraction_bits;
  /// E4M3 has none, and only the magnitude with all bits set is a NaN.
  bool has_infinity = true;

  [[nodiscard]] int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  [[nodiscard]] Bits unit() const { return Bits{1} << fraction_bits; }
  [[nodiscard]] Bits sign() const { return unit() << exponent_bits; }
  /// The first magnitude that is not finite.
  [[nodiscard]] Bits infinity() const { return sign() - (has_infinity ? unit() : 1); }
  [[nodiscard]] Bits quiet_nan() const { return infinity() | unit() / 2; }
  [[nodiscard]] Bits one() const { return static_cast<Bits>(bias()) * unit(); }

  [[nodiscard]] double decode(Bits bits) const {
    const Bits magnitude = bits % sign();
    if (magnitude > infinity() || magnitude == quiet_nan())
      return std::numeric_limits<double>::quiet_NaN();
    const auto exponent = static_cast<int>(magnitude / unit());
    const auto significand = static_cast<double>(magnitude % unit() + (exponent > 0 ? unit() : 0));
    const double value =
        magnitude == infinity()
            ? std::numeric_limits<double>::infinity()
            : std::ldexp(significand, std::max(exponent, 1) - bias() - fraction_bits);
    return bits >= sign() ? -value : value;
  }

  [[nodiscard]] Bits encode(double value) const {
    if (std::isnan(value)) return quiet_nan();
    const Bits sign_bit = std::signbit(value) ? sign() : 0;
    const Bits overflow = has_infinity ? sign_bit + infinity() : quiet_nan();
    if (std::isinf(value)) return overflow;
    const int exponent = std::max(std::ilogb(value), 1 - bias());
    const double significand =
        std::nearbyint(std::ldexp(std::abs(value), fraction_bits - exponent));
    const Bits binades_below = static_cast<Bits>(exponent + bias() - 1) * unit();
    const Bits magnitude = binades_below + static_cast<Bits>(significand);
    return magnitude < infinity() ? sign_bit + magnitude : overflow;
  }
};

/// Integers borrow the format of their width, whose edge cases are theirs too.
inline Format format_of(DataType type) {
  using enum DataType;
  if (type == kFloat8E4M3) return {4, 3, false};
  if (width_of(type) == 1) return {5, 2};
  if (type == kFloat16) return {5, 10};
  if (type == kBfloat16) return {8, 7};
  return width_of(type) == 4 ? Format{8, 23} : Format{11, 52};
}

using Block = std::vector<std::byte>;

/// It ends where its allocation does, so that AddressSanitizer sees any overrun.
inline Block packed(DataType type, const Elements& elements, std::size_t start = 0) {
  const std::size_t width = width_of(type);
  Block block(start + elements.size() * width);
  std::byte* to = block.data() + start;
  for (const Bits& bits : elements) std::memcpy(std::exchange(to, to + width), &bits, width);
  return block;
}

inline Elements unpacked(DataType type, std::span<const std::byte> bytes) {
  const std::size_t width = width_of(type);
  Elements elements(bytes.size() / width);
  for (std::size_t i = 0; i < elements.size(); ++i) {
    std::memcpy(&elements[i], &bytes[i * width], width);
  }
  return elements;
}

inline std::vector<InstructionSet> sets_of_this_cpu() {
  std::vector<InstructionSet> sets;
  for (const auto& [name, set] : names_of(InstructionSet{})) {
    if (set <= best_instruction_set()) sets.push_back(set);
  }
  return sets;
}

inline Elements edge_cases(DataType type) {
  const Format f = format_of(type);
  Elements cases;
  for (const Bits magnitude :
       {Bits{0}, Bits{1}, f.unit() - 1, f.unit(), f.one(), f.one() + 1, f.infinity() - 1,
        f.infinity(), std::min(f.infinity() + 1, f.sign() - 1), f.sign() - 1}) {
    cases.insert(cases.end(), {magnitude, f.sign() + magnitude});
  }
  return cases;
}

/// Mostly values of like size, whose sums round; then any bits at all, and edge cases.
inline std::vector<Elements> random_operands(DataType type, std::size_t operands,
                                             std::size_t count) {
  const Format f = format_of(type);
  const Elements edges = edge_cases(type);
  Random random(hash(1, type, operands, count));
  std::vector result(operands, Elements(count));
  for (Elements& operand : result) {
    for (Bits& bits : operand) {
      bits = random.chance(0.8) ? f.one() + random.below(4 * f.unit()) : random.below(f.sign());
      if (random.chance(0.5)) bits += f.sign();
      if (random.chance(0.05)) bits = edges[random.below(edges.size())];
    }
  }
  return result;
}

}  // namespace weft::sharp
