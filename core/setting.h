/// How settings and other records are declared, so that files, `--set`, the control channel and
/// the reference all follow from one place.
///
/// A group of settings is a struct whose member initialisers are the defaults and whose types are
/// the units, with
///
///     static void declare(auto& self, auto& visit) {
///       visit("key", self.key, "What it does.", Limits{low, high});
///     }
///
/// `std::optional` stands for "auto". A group with `kShorthand` may be written as that key's value
/// alone. A `std::variant` of groups, each with a `kKind`, is chosen by the key `kind`. An enum has
/// a function `names_of`, whose first name for a value is the one that Weft prints.
#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

/// Lists the members of a record that crosses the control channel. Leaving one out does not
/// compile.
#define WEFT_FIELDS(...)           \
  static auto fields(auto& self) { \
    auto& [__VA_ARGS__] = self;    \
    return std::tie(__VA_ARGS__);  \
  }

namespace weft {

/// Inclusive bounds of a setting; of each item, for a list.
template <class T>
struct Limits {
  T low;
  T high;
};
template <class T>
Limits(T, T) -> Limits<T>;

/// Marks a key that has no default. Follows the limits, if there are any.
struct Required {};

template <class Enum>
struct Named {
  std::string_view name;
  Enum value;
};

template <class Enum>
constexpr std::string_view name_of(Enum value) {
  for (const auto& entry : names_of(Enum{})) {
    if (entry.value == value) return entry.name;
  }
  return "?";
}

struct IgnoreSettings {
  void operator()(auto&&... /*declaration*/) const {}
};

template <class T>
concept SettingGroup = requires(T& group, IgnoreSettings& visit) { T::declare(group, visit); };

template <class T>
concept Record = requires(T& record) { T::fields(record); };

template <class T, template <class...> class Template>
inline constexpr bool kIsA = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool kIsA<Template<Arguments...>, Template> = true;

/// Calls `visit` with a default value of each of the variant's alternatives.
template <class... Kinds>
void for_each_kind(const std::variant<Kinds...>& /*variant*/, auto&& visit) {
  (visit(Kinds{}), ...);
}

}  // namespace weft
