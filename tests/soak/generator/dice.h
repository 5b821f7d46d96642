/// Random choices, and the YAML maps that are made of them.
///
/// A seed must give the same text under every compiler, so no expression has two draws whose order
/// is unspecified. The calls of a chain are in order.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <string>
#include <vector>

#include "core/random.h"

namespace weft::soak {

using Words = std::vector<std::string>;

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(mix(seed)) {}

  bool one_in(std::uint64_t times) { return random_.below(times) == 0; }
  /// Both ends are included.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(random_.below(high - low + 1));
  }
  /// Each power of two in the range is about as likely as any other.
  std::int64_t spread(std::int64_t low, std::int64_t high) {
    const auto width = [](std::uint64_t value) { return static_cast<int>(std::bit_width(value)); };
    const std::int64_t top = std::int64_t{1} << between(width(low), width(std::max(low, high)));
    return between(std::max(low, top / 2), std::max(low, std::min(high, top - 1)));
  }
  template <class Item>
  Item among(const std::vector<Item>& choices) {
    return choices[random_.below(choices.size())];
  }
  std::string pick(const Words& choices) { return among(choices); }
  /// So many different ones, in any order.
  Words several(Words choices, std::int64_t count) {
    for (std::int64_t index = 0; index < count; ++index) {
      std::swap(choices[index], choices[between(index, std::ssize(choices) - 1)]);
    }
    choices.resize(count);
    return choices;
  }

 private:
  Random random_;
};

inline std::string list_of(const Words& items) {
  return fmt::format("[{}]", fmt::join(items, ", "));
}
inline std::string in_ns(std::int64_t count) { return fmt::format("{}ns", count); }

/// A map on one line.
class Keys {
 public:
  explicit Keys(Dice& dice) : dice_(&dice) {}

  Keys& set(std::string_view key, const std::string& value) {
    entries_.push_back(fmt::format("{}: {}", key, value));
    return *this;
  }
  Keys& set(std::string_view key, std::int64_t value) { return set(key, std::to_string(value)); }
  /// An empty map is left out.
  Keys& set(std::string_view key, const Keys& group) {
    return group.empty() ? *this : set(key, group.text());
  }
  Keys& pick(std::string_view key, const Words& choices) { return set(key, dice_->pick(choices)); }
  /// These two set the key one time in `times`, and otherwise leave its default.
  Keys& maybe(std::uint64_t times, std::string_view key, const auto& value) {
    return dice_->one_in(times) ? set(key, value) : *this;
  }
  Keys& maybe_pick(std::uint64_t times, std::string_view key, const Words& choices) {
    return dice_->one_in(times) ? pick(key, choices) : *this;
  }

  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] const Words& entries() const { return entries_; }
  [[nodiscard]] std::string text() const {
    return fmt::format("{{{}}}", fmt::join(entries_, ", "));
  }

 private:
  Dice* dice_;
  Words entries_;
};

}  // namespace weft::soak
