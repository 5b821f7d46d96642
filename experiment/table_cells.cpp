#include "experiment/table_cells.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/errors.h"
#include "core/quantity.h"
#include "topologies/import/source.h"

namespace weft::experiment {
namespace {

namespace text = topologies::imports;

constexpr std::string_view kNumerals = "0123456789";

/// The length of the quoted text with which `row` starts, with its quotes. Nothing if it has no
/// end.
std::optional<std::size_t> quoted_length(std::string_view row) {
  std::size_t length = 0;
  while (row.substr(length).starts_with('"')) {
    const std::size_t end = row.find('"', length + 1);
    if (end == std::string_view::npos) return std::nullopt;
    length = end + 1;
  }
  return length;
}

bool is_unit_for(auto parse, std::string_view word) {
  constexpr std::size_t kLongestUnit = 16;
  // The test of its last letter spares most cells of a long table an exception.
  if (word.empty() || word.size() > kLongestUnit || !text::has("bBsSeEcCdD", {&word.back(), 1}) ||
      word.find_first_of(kNumerals) != std::string_view::npos) {
    return false;
  }
  try {
    parse(fmt::format("1{}", word));
    return true;
  } catch (const InputError&) {
    return false;
  }
}

/// Of the first word in a run of letters. `KiB` is one word.
std::size_t first_word_length(std::string_view letters) {
  if (letters.size() > 4 && lower_case(letters.substr(0, 4)) == "size" &&
      is_size_unit(letters.substr(4))) {
    return 4;
  }
  if (is_size_unit(letters)) return letters.size();
  for (std::size_t at = 3; at < letters.size(); ++at) {
    const bool follows_small = letters[at - 1] >= 'a' && letters[at - 1] <= 'z';
    if (follows_small && letters[at] >= 'A' && letters[at] <= 'Z') return at;
  }
  return letters.size();
}

/// `KB` for kilobytes. Other words stay.
std::string short_unit(const std::string& word) {
  return is_among(word, "kilobytes megabytes gigabytes") ? word.substr(0, 1) + "B" : word;
}

std::string with_unit(std::string_view cell, std::string_view unit) {
  std::string number = plain_number(text::shown(cell));
  if (is_bare_number(number)) number += unit;
  return number;
}

}  // namespace

std::optional<Cells> cells_of(std::string_view row, char separator) {
  constexpr std::size_t kUsualCells = 16;
  const auto is_end = [&](char letter) {
    return letter == separator || (separator == ' ' && letter == '\t');
  };
  const auto is_padding = [&](char letter) {
    return letter == ' ' || (letter == '\t' && separator != '\t');
  };
  Cells cells;
  cells.reserve(kUsualCells);
  while (!row.empty() && cells.size() <= kMostColumns) {
    row = {std::ranges::find_if_not(row, is_padding), row.end()};
    const auto quoted = quoted_length(row);
    if (!quoted) return std::nullopt;
    const auto* const end = std::find_if(row.begin() + *quoted, row.end(), is_end);
    const std::string_view cell = text::trimmed({row.begin(), end});
    if (*quoted > 0 && *quoted == cell.size()) {
      cells.push_back(text::trimmed(cell.substr(1, cell.size() - 2)));
    } else if (separator == ' ' && !cells.empty() &&
               (cell.starts_with('(') || cell.starts_with('['))) {
      // Between blanks, `size (KB)` is still one heading.
      cells.back() = {cells.back().begin(), cell.end()};
    } else {
      cells.push_back(cell);
    }
    row = {end == row.end() ? end : end + 1, row.end()};
  }
  if (row.find_first_not_of(separator) != std::string_view::npos) return cells;
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

bool is_bare_number(std::string_view cell) {
  return !cell.empty() && (text::is_digit(cell.back()) || cell.back() == '.');
}

std::vector<std::string> heading_words(std::string_view text) {
  constexpr std::string_view kBetweenWords = " \t_-/()[]*:;,|\"=";
  std::vector<std::string> words;
  while (!text.empty()) {
    std::string_view letters = text.substr(0, text.find_first_of(kBetweenWords));
    text.remove_prefix(std::min(letters.size() + 1, text.size()));
    if (letters.ends_with('.')) letters.remove_suffix(1);
    while (!letters.empty()) {
      const std::string_view word = letters.substr(0, first_word_length(letters));
      if (lower_case(word) != "in") words.emplace_back(word);
      letters.remove_prefix(word.size());
    }
  }
  return words;
}

bool is_among(std::string_view word, std::string_view list) {
  const std::string plain = lower_case(word);
  while (!list.empty()) {
    if (text::take_word(list) == plain) return true;
  }
  return false;
}

bool is_byte_unit(std::string_view word) { return is_unit_for(parse_bytes, word); }
bool is_time_unit(std::string_view word) { return is_unit_for(parse_time, word); }

bool is_size_unit(std::string_view word) {
  if (word.empty() || !text::has("bBeEsStT", {&word.back(), 1})) return false;
  const std::string plain = lower_case(word);
  std::string_view stem = plain;
  if (stem.ends_with('s')) stem.remove_suffix(1);
  for (const std::string_view ending : {"byte", "bit", "b"}) {
    if (!stem.ends_with(ending)) continue;
    stem.remove_suffix(ending.size());
    // A lone B is more often a name, and a lone "bit" prose.
    if (stem.empty()) return plain == "bytes" || plain == "bits";
    return is_among(stem, "k m g t ki mi gi ti kilo mega giga kibi mebi gibi");
  }
  return is_among(plain, "packets pkts segments frames mtus mss thousands millions multiples");
}

std::string size_unit_among(std::span<const std::string> words) {
  std::string unit;
  for (std::size_t index = 0; index < words.size(); ++index) {
    const std::string& word = words[index];
    const std::string_view before = index == 0 ? std::string_view{} : words[index - 1];
    if (is_among(before, "unit units") && is_among(word, "of") && index + 1 < words.size() &&
        !is_size_unit(words[index + 1])) {
      return "units of " + words[index + 1];
    }
    const bool is_letter = is_among(before, "size sizes unit units") && is_among(word, "b k m g");
    // In a title such as "CDF up to 30 MB", the unit is that of its number.
    if ((!is_letter && !is_size_unit(word)) || text::natural(before.substr(0, 1))) continue;
    const std::string found = short_unit(word);
    if (unit.empty()) {
      unit = found;
    } else if (is_byte_unit(found) && lower_case(found) != lower_case(unit)) {
      return fmt::format("{} or {}", unit, found);
    }
  }
  return unit;
}

Heading heading_in(std::string_view cell) {
  std::vector<std::string> words = heading_words(cell);
  Heading heading;
  if (words.size() > 1 && (is_byte_unit(short_unit(words.back())) || is_time_unit(words.back()))) {
    heading.unit = short_unit(words.back());
    words.pop_back();
  }
  for (const std::string& word : words) {
    heading.name += (heading.name.empty() ? "" : "_") + lower_case(word);
  }
  return heading;
}

std::string plain_number(std::string_view cell) {
  std::string number{cell};
  const std::size_t comma = cell.find(',');
  if (comma == std::string_view::npos) return number;
  const auto digits_from = [&](std::size_t at) {
    return std::min(cell.find_first_not_of(kNumerals, at), cell.size()) - at;
  };
  if (digits_from(0) != comma || comma == 0) return number;
  std::size_t end = comma;
  while (cell.substr(end).starts_with(',') && digits_from(end + 1) == 3) end += 4;
  const bool may_be_thousands = comma <= 3 && cell[0] != '0' && end > comma;
  if (!may_be_thousands) {
    if (std::ranges::count(cell, ',') == 1 && !text::has(cell, ".")) number[comma] = '.';
  } else if (!text::has(cell.substr(end), ",") &&
             (end > comma + 4 || cell.substr(end).starts_with('.'))) {
    std::erase(number, ',');
  }
  return number;
}

Bytes size_in(std::string_view cell, std::string_view unit) {
  const bool is_in_bytes =
      unit.empty() || unit == "B" || parse_bytes(fmt::format("1{}", unit)) == Bytes{1};
  if (const auto count = text::natural(cell); count && is_in_bytes) return Bytes{*count};
  if (is_in_bytes && cell.size() <= 7 && cell.ends_with(".000")) {
    throw InputError(fmt::format(
        "the point in '{}' could mark decimals or thousands; write the bytes in digits alone",
        text::shown(cell)));
  }
  return parse_bytes(with_unit(cell, unit));
}

Time time_in(std::string_view cell, std::string_view unit) {
  return parse_time(with_unit(cell, unit));
}

}  // namespace weft::experiment
