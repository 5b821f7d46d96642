#include "sharp/conversion.h"

#include <gtest/gtest.h>

#include <numeric>

#include "tests/sharp/elements.h"

namespace weft::sharp {
namespace {

Elements divided(DataType type, const Elements& elements, std::int64_t divisor) {
  Block block = packed(type, elements);
  divide(type, block, divisor);
  return unpacked(type, block);
}

TEST(Division, RoundsFloatsToNearestEvenOnEveryTarget) {
  for (const DataType type : kTypes) {
    if (!is_float(type)) continue;
    const Format f = format_of(type);
    Elements inputs = random_operands(type, 1, 1029).front();
    std::iota(inputs.begin(), inputs.begin() + 256, 0);
    for (const int divisor : {1, 2, 3, 64, 1000}) {
      Elements wanted;
      for (const Bits bits : inputs) wanted.push_back(f.encode(f.decode(bits) / divisor));
      for (const InstructionSet set : sets_of_this_cpu()) {
        instruction_set() = set;
        EXPECT_EQ(divided(type, inputs, divisor), wanted) << name_of(type) << " / " << divisor;
      }
    }
  }
}

TEST(Division, RoundsIntegersTowardsZero) {
  using enum DataType;
  EXPECT_EQ(divided(kInt8, {7, 256 - 7, 128}, 2), (Elements{3, 256 - 3, 256 - 64}));
  EXPECT_EQ(divided(kUint8, {7, 249, 128}, 2), (Elements{3, 124, 64}));
  EXPECT_EQ(divided(kUint8, {255, 199}, 200), (Elements{1, 0}));
  EXPECT_EQ(divided(kInt32, {0xffff'fff9}, 2), Elements{0xffff'fffd});
  EXPECT_EQ(divided(kInt64, {Bits{3} << 60}, 3), Elements{Bits{1} << 60});
}

}  // namespace
}  // namespace weft::sharp
