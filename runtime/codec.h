/// Turns plans and reports into control messages and back, from their `WEFT_FIELDS` or `declare`.
#pragma once

#include <algorithm>
#include <type_traits>

#include "core/setting.h"
#include "core/units.h"
#include "runtime/message.h"

namespace weft::runtime {
namespace codec {

template <class T>
void for_each_member(T& group, auto&& visit) {
  using Group = std::remove_const_t<T>;
  if constexpr (Record<Group>) {
    std::apply([&](auto&... members) { (visit(members), ...); }, Group::fields(group));
  } else if constexpr (SettingGroup<Group>) {
    auto each = [&](auto&& /*key*/, auto& member, auto&&... /*help*/) { visit(member); };
    Group::declare(group, each);
  } else {
    static_assert(std::is_empty_v<Group>, "give this type WEFT_FIELDS or declare");
  }
}

template <class T>
void write(ValueWriter& out, const T& value) {
  if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    out.add_integer(static_cast<std::int64_t>(value));
  } else if constexpr (std::is_same_v<T, double>) {
    out.add_real(value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    out.add_text(value);
  } else if constexpr (std::is_same_v<T, Buffer>) {
    out.attach(value.bytes());
  } else if constexpr (kIsA<T, Quantity>) {
    out.add_integer(value.count());
  } else if constexpr (kIsA<T, std::optional>) {
    write(out, value.has_value());
    if (value) write(out, *value);
  } else if constexpr (kIsA<T, std::vector>) {
    write(out, value.size());
    for (const auto& item : value) write(out, item);
  } else if constexpr (kIsA<T, std::variant>) {
    write(out, value.index());
    std::visit([&](const auto& held) { write(out, held); }, value);
  } else {
    for_each_member(value, [&](const auto& member) { write(out, member); });
  }
}

template <class T>
T read_integer(ValueReader& in) {
  const std::int64_t integer = in.take_integer();
  const auto value = static_cast<T>(integer);
  if (static_cast<std::int64_t>(value) != integer) reject_message("a number is out of range");
  return value;
}

template <class Enum>
Enum read_enum(ValueReader& in) {
  const auto value = static_cast<Enum>(read_integer<std::underlying_type_t<Enum>>(in));
  if constexpr (requires { names_of(value); }) {
    if (std::ranges::count(names_of(value), value, &Named<Enum>::value) == 0) {
      reject_message("a choice is unknown");
    }
  }
  return value;
}

template <std::size_t Index = 0, class Variant>
void choose_alternative(Variant& variant, std::size_t index) {
  if constexpr (Index == std::variant_size_v<Variant>) {
    reject_message("a kind is unknown");
  } else if (index == Index) {
    variant.template emplace<Index>();
  } else {
    choose_alternative<Index + 1>(variant, index);
  }
}

template <class T>
void read(ValueReader& in, T& value) {
  if constexpr (std::is_integral_v<T>) {
    value = read_integer<T>(in);
  } else if constexpr (std::is_enum_v<T>) {
    value = read_enum<T>(in);
  } else if constexpr (std::is_same_v<T, double>) {
    value = in.take_real();
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = in.take_text();
  } else if constexpr (std::is_same_v<T, Buffer>) {
    value = in.take_attachment();
  } else if constexpr (kIsA<T, Quantity>) {
    value = T{in.take_integer()};
  } else if constexpr (kIsA<T, std::optional>) {
    value.reset();
    if (read_integer<bool>(in)) read(in, value.emplace());
  } else if constexpr (kIsA<T, std::vector>) {
    value.clear();
    // A false length must not take much memory before it shows.
    constexpr std::size_t kMostAhead = 1024;
    std::size_t left = in.take_length();
    for (value.reserve(std::min(left, kMostAhead)); left > 0; --left) {
      typename T::value_type item{};
      read(in, item);
      value.push_back(std::move(item));
    }
  } else if constexpr (kIsA<T, std::variant>) {
    choose_alternative(value, read_integer<std::size_t>(in));
    std::visit([&](auto& held) { read(in, held); }, value);
  } else {
    for_each_member(value, [&](auto& member) { read(in, member); });
  }
}

}  // namespace codec

/// The message borrows the bytes of every `Buffer` in the values.
OutgoingMessage encode(const auto&... values) {
  return ValueWriter::write_message([&](ValueWriter& out) { (codec::write(out, values), ...); });
}

/// Throws `EmulatorError` unless the message holds as many values as these types have, each in its
/// range.
void decode(IncomingMessage&& message, auto&... values) {
  ValueReader::read_message(std::move(message),
                            [&](ValueReader& in) { (codec::read(in, values), ...); });
}

}  // namespace weft::runtime
