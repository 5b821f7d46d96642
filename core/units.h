/// Time, size and rate as integers that do not mix.
#pragma once

#include <compare>
#include <cstdint>
#include <limits>

namespace weft {

template <class Unit>
class Quantity {
 public:
  constexpr Quantity() = default;
  constexpr explicit Quantity(std::int64_t count) : count_(count) {}

  [[nodiscard]] constexpr std::int64_t count() const { return count_; }

  constexpr auto operator<=>(const Quantity&) const = default;
  constexpr Quantity& operator+=(Quantity other) {
    count_ += other.count_;
    return *this;
  }
  constexpr Quantity& operator-=(Quantity other) {
    count_ -= other.count_;
    return *this;
  }
  /// Unlike `std::min` and `std::max`, which choose between references, these need no branch.
  constexpr void lower_to(Quantity other) {
    count_ = other.count_ < count_ ? other.count_ : count_;
  }
  constexpr void raise_to(Quantity other) {
    count_ = other.count_ > count_ ? other.count_ : count_;
  }
  friend constexpr Quantity operator+(Quantity a, Quantity b) { return a += b; }
  friend constexpr Quantity operator-(Quantity a, Quantity b) { return a -= b; }
  friend constexpr Quantity operator*(Quantity a, std::int64_t n) { return Quantity{a.count_ * n}; }
  friend constexpr Quantity operator/(Quantity a, std::int64_t n) { return Quantity{a.count_ / n}; }
  friend constexpr std::int64_t operator/(Quantity a, Quantity b) { return a.count_ / b.count_; }

 private:
  std::int64_t count_ = 0;
};

/// Picoseconds: an instant since the start of a run, or a span.
using Time = Quantity<struct Picosecond>;
using Bytes = Quantity<struct Byte>;
/// Bits per second.
using Rate = Quantity<struct BitPerSecond>;

inline constexpr Time kNever{std::numeric_limits<std::int64_t>::max()};
inline constexpr Rate kUnlimited{std::numeric_limits<std::int64_t>::max()};

constexpr Time nanoseconds(std::int64_t n) { return Time{n * 1'000}; }
constexpr Time microseconds(std::int64_t n) { return nanoseconds(n * 1'000); }
constexpr Time milliseconds(std::int64_t n) { return microseconds(n * 1'000); }
constexpr Time seconds(std::int64_t n) { return milliseconds(n * 1'000); }
constexpr Bytes kibibytes(std::int64_t n) { return Bytes{n << 10}; }
constexpr Bytes mebibytes(std::int64_t n) { return Bytes{n << 20}; }
constexpr Bytes gibibytes(std::int64_t n) { return Bytes{n << 30}; }
constexpr Rate mbps(std::int64_t n) { return Rate{n * 1'000'000}; }
constexpr Rate gbps(std::int64_t n) { return mbps(n * 1'000); }

constexpr double in_nanoseconds(Time time) { return static_cast<double>(time.count()) / 1e3; }
constexpr double in_gbps(Rate rate) { return static_cast<double>(rate.count()) / 1e9; }

template <class Integer>
constexpr Integer divide_up(Integer a, Integer b) {
  return a / b + (a % b != 0 ? 1 : 0);
}

__extension__ using Int128 = __int128;
inline constexpr std::int64_t kPicobitsPerByte = 8'000'000'000'000;

/// Rounded up, so that nothing beats the wire.
constexpr Time time_to_send(Bytes size, Rate rate) {
  if (rate == kUnlimited) return Time{};
  if (size <= mebibytes(1)) return Time{divide_up(size.count() * kPicobitsPerByte, rate.count())};
  return Time{static_cast<std::int64_t>(
      divide_up<Int128>(Int128{size.count()} * kPicobitsPerByte, rate.count()))};
}

/// What a link of `rate` carries in `span`, rounded up.
constexpr Bytes bytes_in(Time span, Rate rate) {
  if (std::int64_t product = 0; !__builtin_mul_overflow(span.count(), rate.count(), &product)) {
    return Bytes{divide_up(product, kPicobitsPerByte)};
  }
  return Bytes{static_cast<std::int64_t>(
      divide_up<Int128>(Int128{span.count()} * rate.count(), kPicobitsPerByte))};
}

/// A default that is quoted for 100 Gb/s, in proportion for a link of `rate`.
template <class Unit>
constexpr Quantity<Unit> scale_from_100g(Quantity<Unit> value, Rate rate) {
  return Quantity<Unit>{
      static_cast<std::int64_t>(Int128{value.count()} * rate.count() / gbps(100).count())};
}

}  // namespace weft
