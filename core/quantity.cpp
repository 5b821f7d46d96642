#include "core/quantity.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <charconv>
#include <cmath>
#include <initializer_list>
#include <optional>
#include <span>

#include "core/errors.h"

namespace weft {
namespace {

struct Unit {
  std::string_view name;
  std::int64_t scale;
};

constexpr std::int64_t kKilo = 1'000;
constexpr std::int64_t kMega = kKilo * kKilo;
constexpr std::int64_t kGiga = kMega * kKilo;
constexpr std::int64_t kTera = kGiga * kKilo;

constexpr std::array kDecimalPrefixes{Unit{"T", kTera}, Unit{"G", kGiga}, Unit{"M", kMega},
                                      Unit{"K", kKilo}, Unit{"", 1}};
constexpr std::array kSizePrefixes{Unit{"Ti", 1LL << 40}, Unit{"T", kTera},    Unit{"Gi", 1 << 30},
                                   Unit{"G", kGiga},      Unit{"Mi", 1 << 20}, Unit{"M", kMega},
                                   Unit{"Ki", 1 << 10},   Unit{"K", kKilo},    Unit{"", 1}};
constexpr std::array kTimePrefixes{Unit{"", kTera}, Unit{"m", kGiga}, Unit{"u", kMega},
                                   Unit{"n", kKilo}, Unit{"p", 1}};
/// The micro sign and the Greek letter look alike, and keyboards give either. The capital
/// is that of both.
constexpr std::array kOtherTimePrefixes{Unit{"\u00b5", kMega}, Unit{"\u03bc", kMega},
                                        Unit{"\u039c", kMega}, Unit{"milli", kGiga},
                                        Unit{"micro", kMega},  Unit{"nano", kKilo}};

struct Written {
  long double number = 0;
  std::string unit;
};

char small_letter(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

/// The no-break and thin spaces that word processors put before a unit.
constexpr std::array kOtherSpaces{"\u00a0", "\u202f", "\u2009"};

std::string without_spaces(std::string_view text) {
  const auto is_space = [](char letter) {
    return letter == ' ' || letter == '\t' || letter == '_';
  };
  std::string plain{text};
  std::erase_if(plain, is_space);
  if (std::ranges::all_of(plain, [](unsigned char letter) { return letter < 0x80; })) return plain;
  for (const char* space : kOtherSpaces) boost::erase_all(plain, space);
  return plain;
}

/// As in `4 8` or `4096 512`. In `4 800` the space parts thousands.
bool holds_two_numbers(std::string_view written) {
  if (std::ranges::none_of(written, [](unsigned char one) { return one == ' ' || one >= 0x80; }))
    return false;
  std::string plain{written};
  for (const char* space : kOtherSpaces) boost::replace_all(plain, space, " ");
  const std::string_view text{plain};
  constexpr std::string_view kDigits = "0123456789";
  for (std::size_t at = 0; (at = text.find(' ', at + 1)) != std::string_view::npos;) {
    const std::size_t before = at - (text.find_last_not_of(kDigits, at - 1) + 1);
    const std::string_view rest =
        text.substr(std::min(text.find_first_not_of(' ', at), text.size()));
    const std::size_t after = std::min(rest.find_first_not_of(kDigits), rest.size());
    if (before > 0 && after > 0 && (before > 3 || after != 3)) return true;
  }
  return false;
}

/// Splits off the number. Spaces and underscores may part its thousands, and stand before its unit.
Written split(std::string_view text, std::string_view example) {
  if (holds_two_numbers(text)) {
    throw InputError(fmt::format(
        "'{}' holds two numbers; give one, or part the items of a list with commas", text));
  }
  const std::string plain = without_spaces(text.substr(text.starts_with('+') ? 1 : 0));
  if (plain.find(',') != std::string::npos) {
    throw InputError(fmt::format(
        "the comma in '{}' could mark decimals or thousands; use a point, or no separator", text));
  }
  const char* const end = plain.data() + plain.size();
  // Most numbers are whole, and those are read several times as fast.
  std::int64_t whole = 0;
  if (const auto [rest, error] = std::from_chars(plain.data(), end, whole);
      error == std::errc{} && *rest != '.' && small_letter(*rest) != 'e') {
    return {static_cast<long double>(whole), {rest, end}};
  }
  Written written;
  const auto [rest, error] = std::from_chars(plain.data(), end, written.number);
  if (error != std::errc{} || !std::isfinite(written.number)) {
    throw InputError(fmt::format("'{}' is not a number; write it like {}", text, example));
  }
  written.unit.assign(rest, end);
  return written;
}

/// The scale of `unit` if it is one of the prefixes followed by one of the endings, in any case.
std::optional<std::int64_t> match(std::string_view unit, std::span<const Unit> prefixes,
                                  std::initializer_list<std::string_view> endings) {
  const auto is_same = [](std::string_view a, std::string_view b) {
    return std::ranges::equal(a, b, {}, small_letter, small_letter);
  };
  for (const Unit& prefix : prefixes) {
    if (!is_same(unit.substr(0, prefix.name.size()), prefix.name)) continue;
    for (const std::string_view ending : endings) {
      if (is_same(unit.substr(prefix.name.size()), ending)) return prefix.scale;
    }
  }
  return std::nullopt;
}

[[noreturn]] void refuse_magnitude(std::string_view text) {
  throw InputError(fmt::format("'{}' is too large; check its digits", text));
}

std::int64_t scaled(long double number, std::int64_t scale, std::string_view text) {
  const long double value = number * static_cast<long double>(scale);
  if (std::fabs(value) >= 9e18L) refuse_magnitude(text);
  return std::llround(value);
}

[[noreturn]] void refuse_unit(std::string_view text, const Written& written,
                              std::string_view units) {
  throw InputError(fmt::format("'{}' has {} unit; use {}", text,
                               written.unit.empty() ? "no" : "an unknown", units));
}

/// Uses the largest unit that leaves at most `decimals` (as a power of ten) after the point.
std::string print(std::int64_t count, std::span<const Unit> prefixes, std::string_view ending,
                  std::int64_t decimals) {
  const auto unit = std::ranges::find_if(prefixes, [&](const Unit& prefix) {
    return count >= prefix.scale && count % prefix.scale * decimals % prefix.scale == 0;
  });
  if (unit == prefixes.end()) return fmt::format("{}{}{}", count, prefixes.back().name, ending);
  std::string text = std::to_string(count / unit->scale);
  if (const std::int64_t rest = count % unit->scale; rest != 0) {
    text +=
        fmt::format("{}", static_cast<double>(rest) / static_cast<double>(unit->scale)).substr(1);
  }
  return fmt::format("{}{}{}", text, unit->name, ending);
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string small{text};
  std::ranges::transform(small, small.begin(), small_letter);
  return small;
}

Time parse_time(std::string_view text) {
  const Written written = split(text, "1.5us");
  if (written.number == 0 && written.unit.empty()) return Time{};
  using Units = std::span<const Unit>;
  for (const Units prefixes : {Units{kTimePrefixes}, Units{kOtherTimePrefixes}}) {
    if (const auto scale = match(written.unit, prefixes, {"s", "sec", "second", "seconds"})) {
      return Time{scaled(written.number, *scale, text)};
    }
  }
  refuse_unit(text, written, "ps, ns, us, ms or s");
}

Bytes parse_bytes(std::string_view text) {
  const Written written = split(text, "64MiB or 2MB");
  const std::string& unit = written.unit;
  if (unit.size() == 1 && match(unit, kDecimalPrefixes, {""})) {
    throw InputError(
        fmt::format("'{0}' could be a power of ten or of two; write {0}B or {0}iB", text));
  }
  if (unit.size() > 1 && unit.back() == 'b' &&
      std::isupper(static_cast<unsigned char>(unit[0])) != 0) {
    throw InputError(fmt::format("'{}' could be bits or bytes; sizes are in bytes, as in {}B", text,
                                 text.substr(0, text.size() - 1)));
  }
  const auto scale = match(unit, kSizePrefixes, {"", "b", "byte", "bytes"});
  if (!scale) refuse_unit(text, written, "B, KB, MB, GB, KiB, MiB or GiB");
  if (*scale == 1 && written.number != std::floor(written.number)) {
    throw InputError(
        fmt::format("'{}' is not a whole number of bytes; add a unit such as MB", text));
  }
  return Bytes{scaled(written.number, *scale, text)};
}

Rate parse_rate(std::string_view text) {
  if (lower_case(text) == "unlimited") return kUnlimited;
  const Written written = split(text, "100Gbps");
  const std::string& unit = written.unit;
  if (unit.ends_with("BPS") || unit.ends_with("B/S")) {
    throw InputError(fmt::format(
        "'{}' could be bits or bytes a second; write the unit like Gbps or GB/s", text));
  }
  if (unit.ends_with("Bps") || unit.ends_with("B/s")) {
    if (const auto scale = match(unit, kSizePrefixes, {"bps", "b/s"})) {
      return Rate{scaled(written.number, *scale * 8, text)};
    }
  }
  const auto scale =
      match(unit, kDecimalPrefixes, {"", "bps", "b/s", "bit", "bit/s", "bits/s", "be"});
  if (!scale || unit.empty()) refuse_unit(text, written, "Mbps, Gbps, Tbps, or GB/s for bytes");
  return Rate{scaled(written.number, *scale, text)};
}

std::int64_t parse_integer(std::string_view text) {
  const Written written = split(text, "8");
  if (!written.unit.empty() || written.number != std::floor(written.number)) {
    throw InputError(fmt::format("'{}' is not a whole number; write it like 8", text));
  }
  return scaled(written.number, 1, text);
}

double parse_real(std::string_view text) {
  const Written written = split(text, "0.01 or 1%");
  long double value = written.number;
  if (written.unit == "%") {
    value /= 100;
  } else if (written.unit.starts_with('/')) {
    const std::int64_t divisor = parse_integer(written.unit.substr(1));
    if (divisor == 0)
      throw InputError(fmt::format("'{}' divides by zero; write it like 1/8", text));
    value /= static_cast<long double>(divisor);
  } else if (!written.unit.empty()) {
    throw InputError(
        fmt::format("'{}' is not a plain number; write it like 300, 0.01 or 1%", text));
  }
  if (std::fabs(value) > std::numeric_limits<double>::max()) refuse_magnitude(text);
  return static_cast<double>(value);
}

std::string to_text(Time time) {
  return time == Time{} ? "0ns" : print(time.count(), kTimePrefixes, "s", 1000);
}

std::string to_text(Bytes size) { return print(size.count(), kSizePrefixes, "B", 1); }

std::string to_text(Rate rate) {
  return rate == kUnlimited ? "unlimited" : print(rate.count(), kDecimalPrefixes, "bps", 1000);
}

}  // namespace weft
