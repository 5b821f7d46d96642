#include "sharp/reduction.h"

#include <gtest/gtest.h>

#include <bit>

#include "tests/sharp/elements.h"

namespace weft::sharp {
namespace {

using enum DataType;
using enum Operator;

constexpr std::array kOperators{kSum, kMin, kMax, kProduct};

template <class Integer>
Bits expected_integer(Operator op, const Elements& column) {
  using Unsigned = std::make_unsigned_t<Integer>;
  const auto as_signed = [](Bits bits) { return static_cast<Integer>(bits); };
  if (op == kMin) return std::ranges::min(column, {}, as_signed);
  if (op == kMax) return std::ranges::max(column, {}, as_signed);
  Bits result = op == kProduct ? 1 : 0;
  for (const Bits bits : column) result = op == kProduct ? result * bits : result + bits;
  return static_cast<Unsigned>(result);
}

template <class Float>
Bits expected_float(Operator op, Format format, const Elements& column) {
  const auto below = [](Float a, Float b) { return std::is_lt(std::strong_order(a, b)); };
  auto result = static_cast<Float>(format.decode(column.front()));
  for (const Bits bits : std::span(column).subspan(1)) {
    const auto value = static_cast<Float>(format.decode(bits));
    if (op == kProduct) {
      result *= value;
    } else if (op == kSum || std::isnan(result) || std::isnan(value)) {
      result += value;
    } else {
      result = op == kMin ? std::min(result, value, below) : std::max(result, value, below);
    }
  }
  return format.encode(result);
}

Elements expected(Reduction reduction, const std::vector<Elements>& operands) {
  const auto [type, op] = reduction;
  Elements result(operands.front().size());
  Elements column(operands.size());
  for (std::size_t i = 0; i < result.size(); ++i) {
    for (std::size_t j = 0; j < column.size(); ++j) column[j] = operands[j][i];
    switch (type) {
      case kInt8: result[i] = expected_integer<std::int8_t>(op, column); break;
      case kUint8: result[i] = expected_integer<std::uint8_t>(op, column); break;
      case kInt32: result[i] = expected_integer<std::int32_t>(op, column); break;
      case kInt64: result[i] = expected_integer<std::int64_t>(op, column); break;
      case kFloat64: result[i] = expected_float<double>(op, format_of(type), column); break;
      default: result[i] = expected_float<float>(op, format_of(type), column);
    }
  }
  return result;
}

struct Placement {
  std::size_t misalignment = 0;
  /// The operand that receives the result, if any does.
  std::optional<std::size_t> overwritten;
};

/// The last block is a spare for the result.
Block actual(Reduction reduction, std::vector<Block> blocks, Placement placement) {
  std::vector<const std::byte*> pointers(blocks.size() - 1);
  for (std::size_t j = 0; j < pointers.size(); ++j)
    pointers[j] = blocks[j].data() + placement.misalignment;
  Block& out = blocks[placement.overwritten.value_or(pointers.size())];
  reduce(reduction, pointers, std::span(out).subspan(placement.misalignment));
  return std::move(out);
}

/// Compares bits on each instruction set of this CPU.
testing::AssertionResult gives(Reduction reduction, const std::vector<Elements>& operands,
                               const Elements& wanted, Placement placement = {}) {
  const Block right = packed(reduction.type, wanted, placement.misalignment);
  std::vector blocks(operands.size() + 1, Block(right.size()));
  for (std::size_t j = 0; j < operands.size(); ++j) {
    blocks[j] = packed(reduction.type, operands[j], placement.misalignment);
  }
  for (const InstructionSet set : sets_of_this_cpu()) {
    instruction_set() = set;
    const Block out = actual(reduction, blocks, placement);
    if (out == right) continue;
    const Elements got = unpacked(reduction.type, std::span(out).subspan(placement.misalignment));
    if (got == wanted) return testing::AssertionFailure() << "a byte before the result changed";
    const auto i = static_cast<std::size_t>(std::ranges::mismatch(got, wanted).in1 - got.begin());
    testing::Message message;
    message << name_of(set) << ", element " << i << " of " << got.size() << ": "
            << name_of(reduction.type) << ' ' << name_of(reduction.op) << " of" << std::hex;
    for (const Elements& operand : operands) message << ' ' << operand[i];
    return testing::AssertionFailure(message << " is " << got[i] << ", not " << wanted[i]);
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult agrees(Reduction reduction, const std::vector<Elements>& operands,
                                Placement placement = {}) {
  return gives(reduction, operands, expected(reduction, operands), placement);
}

Elements every_half() {
  Elements halves(1 << 16);
  for (std::size_t i = 0; i < halves.size(); ++i) halves[i] = i;
  return halves;
}

TEST(Reduction, AgreesWithScalarArithmeticAtEveryTailLength) {
  for (const DataType type : kTypes) {
    for (const std::size_t operands : {1, 2, 3, 8}) {
      // Only the sum of two float32 operands takes more than a vector of 32 bytes at a time.
      for (std::size_t count = 0; count <= (type == kFloat32 ? 131 : 67); ++count) {
        const auto inputs = random_operands(type, operands, count);
        for (const Operator op : kOperators) ASSERT_TRUE(agrees({type, op}, inputs));
      }
    }
  }
}

TEST(Reduction, WritesOverAnyOperandAtAnyAlignment) {
  for (const DataType type : kTypes) {
    for (const std::size_t operands : {1, 2, 3}) {
      const auto inputs = random_operands(type, operands, 203);
      for (std::size_t shift = 0; shift < 9; ++shift) {
        for (const Operator op : kOperators) {
          ASSERT_TRUE(agrees({type, op}, inputs, {shift, shift % operands}));
        }
      }
    }
  }
}

TEST(Reduction, CombinesEveryPairOfEdgeCases) {
  for (const DataType type : kTypes) {
    const Elements edges = edge_cases(type);
    for (const Bits edge : edges) {
      for (const Operator op : kOperators) {
        ASSERT_TRUE(agrees({type, op}, {Elements(edges.size(), edge), edges}));
      }
    }
  }
}

TEST(Reduction, PassesEveryHalfThroughUnchangedButForNan) {
  for (const DataType type : {kFloat16, kBfloat16}) {
    const Format f = format_of(type);
    Elements wanted = every_half();
    std::ranges::replace_if(
        wanted, [&](Bits bits) { return bits % f.sign() > f.infinity(); }, f.quiet_nan());
    for (const Operator op : kOperators) EXPECT_TRUE(gives({type, op}, {every_half()}, wanted));
  }
}

TEST(Reduction, CombinesEveryHalfWithOthers) {
  const Elements halves = every_half();
  for (const DataType type : {kFloat16, kBfloat16}) {
    const Elements others = random_operands(type, 1, halves.size()).front();
    for (const Operator op : kOperators) EXPECT_TRUE(agrees({type, op}, {halves, others}));
  }
}

TEST(Reduction, RoundsEveryHalfAtATieAndOnBothSidesOfIt) {
  const Elements halves = every_half();
  for (const DataType type : {kFloat16, kBfloat16}) {
    const Format f = format_of(type);
    const auto fraction_of_a_step = [&](double fraction) {
      Elements result;
      for (const Bits bits : halves) {
        result.push_back(f.encode((f.decode(bits | 1) - f.decode(bits & ~Bits{1})) * fraction));
      }
      return result;
    };
    const Elements tie = fraction_of_a_step(0.5);
    for (const double nudge : {0.0, 0x1p-13, -0x1p-13}) {
      EXPECT_TRUE(agrees({type, kSum}, {halves, tie, fraction_of_a_step(nudge)}));
    }
  }
}

TEST(Reduction, RoundsHalfTypesOnceToNearestEven) {
  // float16 steps by 2 from 2048 (0x6800), and bfloat16 from 256 (0x4380). Each gets 1 added.
  EXPECT_TRUE(gives({kFloat16, kSum}, {{0x6800, 0x6801}, {0x3c00, 0x3c00}}, {0x6800, 0x6802}));
  EXPECT_TRUE(gives({kFloat16, kSum}, {{0x6800}, {0x3c00}, {0x3c00}}, {0x6801}));
  EXPECT_TRUE(gives({kBfloat16, kSum}, {{0x4380, 0x4381}, {0x3f80, 0x3f80}}, {0x4380, 0x4382}));
  EXPECT_TRUE(gives({kBfloat16, kSum}, {{0x4380}, {0x3f80}, {0x3f80}}, {0x4381}));
  // 65504 + 16 is the first sum to overflow.
  EXPECT_TRUE(gives({kFloat16, kSum}, {{0x7bff, 0x7bff}, {0x4bff, 0x4c00}}, {0x7bff, 0x7c00}));
}

TEST(Reduction, CombinesEveryPairOfEightBitFloats) {
  Elements high = every_half();
  Elements low = high;
  for (Bits& bits : high) bits /= 256;
  for (Bits& bits : low) bits %= 256;
  for (const DataType type : {kFloat8E4M3, kFloat8E5M2}) {
    for (const Operator op : kOperators) EXPECT_TRUE(agrees({type, op}, {high, low}));
  }
}

// The encodings are from the tables of OCP's 8-bit floating point specification.
TEST(Reduction, EightBitFloatsOverflowAndDoNotSaturate) {
  // E4M3 ends at 448 (0x7e). With 16 it ties and stays; with 18, and for -896, it is the NaN.
  EXPECT_TRUE(
      gives({kFloat8E4M3, kSum}, {{0x7e, 0x7e, 0xfe}, {0x58, 0x59, 0xfe}}, {0x7e, 0x7f, 0x7f}));
  // E5M2 ends at 57344 (0x7b). With 3584 it stays; with 4096 it ties and is infinite.
  EXPECT_TRUE(gives({kFloat8E5M2, kSum}, {{0x7b, 0x7b, 0xfb, 0x7c}, {0x6b, 0x6c, 0xfb, 0xfc}},
                    {0x7b, 0x7c, 0xfc, 0x7e}));
  // Only the result is rounded: 448 + 448 - 448.
  EXPECT_TRUE(gives({kFloat8E4M3, kSum}, {{0x7e}, {0x7e}, {0xfe}}, {0x7e}));
  // Half of the least subnormal, 2^-9, ties to a zero of its sign; half of thrice that, to twice.
  EXPECT_TRUE(
      gives({kFloat8E4M3, kProduct}, {{0x01, 0x81, 0x03}, {0x30, 0x30, 0x30}}, {0, 0x80, 0x02}));
}

TEST(Reduction, TakesAnAverageForASum) {
  for (const DataType type : kTypes) {
    const auto inputs = random_operands(type, 2, 99);
    EXPECT_TRUE(gives({type, kAverage}, inputs, expected({type, kSum}, inputs)));
  }
}

TEST(Reduction, AddsFromTheFirstOperandToTheLast) {
  const Bits big = std::bit_cast<std::uint32_t>(0x1p24F);
  const Bits one = std::bit_cast<std::uint32_t>(1.0F);
  EXPECT_TRUE(gives({kFloat32, kSum}, {{big, one}, {one, one}, {one, big}}, {big, big + 1}));
}

TEST(Reduction, MakesALoneNanCanonicalWhereverItIs) {
  constexpr std::size_t kCount = 150;
  for (std::size_t i = 0; i < kCount; ++i) {
    Elements operand(kCount);
    Elements wanted(kCount);
    operand[i] = 0xff80'0001;
    wanted[i] = 0x7fc0'0000;
    ASSERT_TRUE(gives({kFloat32, kSum}, {operand, Elements(kCount)}, wanted));
  }
}

}  // namespace
}  // namespace weft::sharp
