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
void write(ValueWriter out, const T& value) {
  if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    out.set_integer(static_cast<std::int64_t>(value));
  } else if constexpr (std::is_same_v<T, double>) {
    out.set_real(value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    out.set_text(value);
  } else if constexpr (std::is_same_v<T, Buffer>) {
    out.attach(value.bytes());
  } else if constexpr (kIsA<T, Quantity>) {
    out.set_integer(value.count());
  } else if constexpr (kIsA<T, std::optional>) {
    if (value) write(out.add_item(), *value);
  } else if constexpr (kIsA<T, std::vector>) {
    for (const auto& item : value) write(out.add_item(), item);
  } else if constexpr (kIsA<T, std::variant>) {
    write(out.add_item(), value.index());
    std::visit([&](const auto& held) { write(out.add_item(), held); }, value);
  } else {
    for_each_member(value, [&](const auto& member) { write(out.add_item(), member); });
  }
}

template <class T>
T read_integer(ValueReader in) {
  const auto value = static_cast<T>(in.integer());
  if (static_cast<std::int64_t>(value) != in.integer()) reject_message("a number is out of range");
  return value;
}

template <class Enum>
Enum read_enum(ValueReader in) {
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

inline void expect_size(ValueReader in, std::size_t size) {
  if (in.size() != size) reject_message("a list has the wrong length");
}

template <class T>
void read(ValueReader in, T& value) {
  if constexpr (std::is_integral_v<T>) {
    value = read_integer<T>(in);
  } else if constexpr (std::is_enum_v<T>) {
    value = read_enum<T>(in);
  } else if constexpr (std::is_same_v<T, double>) {
    value = in.real();
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = in.text();
  } else if constexpr (std::is_same_v<T, Buffer>) {
    value = in.take_attachment();
  } else if constexpr (kIsA<T, Quantity>) {
    value = T{in.integer()};
  } else if constexpr (kIsA<T, std::optional>) {
    value.reset();
    if (in.size() == 0) return;
    expect_size(in, 1);
    read(in.item(0), value.emplace());
  } else if constexpr (kIsA<T, std::vector>) {
    value.clear();
    for (std::size_t i = 0; i < in.size(); ++i) {
      typename T::value_type item{};
      read(in.item(i), item);
      value.push_back(std::move(item));
    }
  } else if constexpr (kIsA<T, std::variant>) {
    expect_size(in, 2);
    choose_alternative(value, read_integer<std::size_t>(in.item(0)));
    std::visit([&](auto& held) { read(in.item(1), held); }, value);
  } else {
    std::size_t members = 0;
    for_each_member(value, [&](auto& member) { read(in.item(members++), member); });
    expect_size(in, members);
  }
}

}  // namespace codec

/// The message borrows the bytes of every `Buffer` in the values.
OutgoingMessage encode(const auto&... values) {
  return ValueWriter::write_message(
      [&](ValueWriter root) { (codec::write(root.add_item(), values), ...); });
}

/// Throws `EmulatorError` unless the message holds values of just these types.
void decode(IncomingMessage&& message, auto&... values) {
  ValueReader::read_message(std::move(message), [&](ValueReader root) {
    codec::expect_size(root, sizeof...(values));
    std::size_t index = 0;
    (codec::read(root.item(index++), values), ...);
  });
}

}  // namespace weft::runtime
