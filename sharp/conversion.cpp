#include "sharp/conversion.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <cstring>

#include "sharp/instruction_set.h"

#define HWY_TARGET_INCLUDE "sharp/conversion.cpp"
#include <hwy/foreach_target.h>

#include "sharp/formats_inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::sharp::HWY_NAMESPACE {
namespace {

/// One vector, as it is stored and as it combines.
template <class Format>
struct Staging {
  using Tag = hn::DFromV<decltype(Format::load(nullptr))>;
  using Lane = hn::TFromD<Tag>;

  // GCC compiles an implicit constructor without the target's instructions.
  HWY_INLINE Staging() : count(hn::Lanes(Tag{})), width(Format::vector_bytes() / count) {}

  std::size_t count;
  std::size_t width;
  std::array<std::byte, HWY_MAX_BYTES> stored{};
  std::array<Lane, HWY_MAX_BYTES / sizeof(Lane)> lanes{};
};

template <class Format>
void convert(std::span<const std::byte> from, std::span<double> to) {
  Staging<Format> vector;
  for (std::size_t at = 0; at < to.size(); at += vector.count) {
    const std::size_t count = std::min(vector.count, to.size() - at);
    std::memcpy(vector.stored.data(), &from[at * vector.width], count * vector.width);
    hn::StoreU(Format::load(vector.stored.data()), typename Staging<Format>::Tag{},
               vector.lanes.data());
    std::copy_n(vector.lanes.begin(), count, &to[at]);
  }
}

template <class Format>
void convert(std::span<const double> from, std::span<std::byte> to) {
  Staging<Format> vector;
  for (std::size_t at = 0; at < from.size(); at += vector.count) {
    const std::size_t count = std::min(vector.count, from.size() - at);
    std::copy_n(&from[at], count, vector.lanes.begin());
    Format::store(hn::LoadU(typename Staging<Format>::Tag{}, vector.lanes.data()),
                  vector.stored.data());
    std::memcpy(&to[at * vector.width], vector.stored.data(), count * vector.width);
  }
}

template <class From, class To>
void convert_floats(DataType type, From from, To to) {
  switch (type) {
    case DataType::kFloat32: return convert<Native<float>>(from, to);
    case DataType::kFloat64: return convert<Native<double>>(from, to);
    case DataType::kFloat16: return convert<Float16>(from, to);
    case DataType::kBfloat16: return convert<Bfloat16>(from, to);
    case DataType::kFloat8E4M3: return convert<Float8E4M3>(from, to);
    case DataType::kFloat8E5M2: return convert<Float8E5M2>(from, to);
    default: assert(false);
  }
}

void to_doubles_on_target(DataType type, std::span<const std::byte> from, std::span<double> to) {
  convert_floats(type, from, to);
}

void from_doubles_on_target(DataType type, std::span<const double> from, std::span<std::byte> to) {
  convert_floats(type, from, to);
}

}  // namespace
}  // namespace weft::sharp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::sharp {
namespace {

template <class Integer>
void divide_integers(std::span<std::byte> elements, std::int64_t divisor) {
  for (std::size_t at = 0; at < elements.size(); at += sizeof(Integer)) {
    Integer value = 0;
    std::memcpy(&value, &elements[at], sizeof value);
    value = static_cast<Integer>(value / divisor);
    std::memcpy(&elements[at], &value, sizeof value);
  }
}

void divide_floats(DataType type, std::span<std::byte> elements, std::int64_t divisor) {
  const auto width = static_cast<std::size_t>(size_of(type).count());
  std::array<double, 512> scratch{};
  while (!elements.empty()) {
    const auto values = std::span{scratch}.first(std::min(scratch.size(), elements.size() / width));
    const auto part = elements.first(values.size() * width);
    to_doubles(type, part, values);
    for (double& value : values) value /= static_cast<double>(divisor);
    from_doubles(type, values, part);
    elements = elements.subspan(part.size());
  }
}

}  // namespace

void to_doubles(DataType type, std::span<const std::byte> from, std::span<double> to) {
  assert(from.size() == to.size() * size_of(type).count());
  WEFT_DISPATCH(to_doubles_on_target)(type, from, to);
}

void from_doubles(DataType type, std::span<const double> from, std::span<std::byte> to) {
  assert(to.size() == from.size() * size_of(type).count());
  WEFT_DISPATCH(from_doubles_on_target)(type, from, to);
}

void divide(DataType type, std::span<std::byte> elements, std::int64_t divisor) {
  assert(elements.size() % size_of(type).count() == 0);
  switch (type) {
    case DataType::kInt8: return divide_integers<std::int8_t>(elements, divisor);
    case DataType::kUint8: return divide_integers<std::uint8_t>(elements, divisor);
    case DataType::kInt32: return divide_integers<std::int32_t>(elements, divisor);
    case DataType::kInt64: return divide_integers<std::int64_t>(elements, divisor);
    default: return divide_floats(type, elements, divisor);
  }
}

}  // namespace weft::sharp
#endif
