/// The numbers that name things, each a type of its own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace weft {

/// Hosts come first, then other endpoints, then switches.
enum class NodeId : std::uint32_t {};
enum class PortId : std::uint16_t {};
enum class Priority : std::uint8_t {};
/// A buffer of its own within a priority, on a link with credits.
enum class VirtualLane : std::uint8_t {};
enum class Rank : std::uint32_t {};
/// One flow or one collective of the workload.
enum class JobId : std::uint32_t {};

inline constexpr std::size_t kPriorities = 8;
inline constexpr std::size_t kVirtualLanes = 16;

template <class Id>
  requires std::is_enum_v<Id>
constexpr std::underlying_type_t<Id> number(Id id) {
  return static_cast<std::underlying_type_t<Id>>(id);
}

class PrioritySet {
 public:
  static constexpr PrioritySet all() {
    PrioritySet set;
    set.bits_ = (1U << kPriorities) - 1;
    return set;
  }

  constexpr void insert(Priority priority) { bits_ |= 1U << number(priority); }
  constexpr void erase(Priority priority) { bits_ &= ~(1U << number(priority)); }
  [[nodiscard]] constexpr bool contains(Priority priority) const {
    return (bits_ >> number(priority) & 1U) != 0;
  }
  constexpr PrioritySet operator|(PrioritySet other) const {
    other.bits_ |= bits_;
    return other;
  }
  [[nodiscard]] constexpr bool empty() const { return bits_ == 0; }
  [[nodiscard]] constexpr bool has_several() const { return (bits_ & (bits_ - 1)) != 0; }
  [[nodiscard]] constexpr int size() const { return __builtin_popcount(bits_); }

  /// Walks a copy of the set from the highest priority down.
  class Iterator {
   public:
    constexpr explicit Iterator(unsigned bits) : bits_(bits) {}
    constexpr Priority operator*() const {
      return static_cast<Priority>(31 - __builtin_clz(bits_));
    }
    constexpr void operator++() { bits_ &= ~(1U << number(**this)); }
    constexpr bool operator==(const Iterator&) const = default;

   private:
    unsigned bits_;
  };
  [[nodiscard]] constexpr Iterator begin() const { return Iterator{bits_}; }
  [[nodiscard]] static constexpr Iterator end() { return Iterator{0}; }

 private:
  unsigned bits_ = 0;
};

}  // namespace weft
