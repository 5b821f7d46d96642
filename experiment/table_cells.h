/// The cells, headings and numbers of a table, as people and spreadsheets write them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/units.h"

namespace weft::experiment {

inline constexpr std::size_t kMostColumns = 256;
/// The lines above a table in which its header is looked for.
inline constexpr std::size_t kMostTitleLines = 100;

using Cells = std::vector<std::string_view>;

/// In the order in which they are tried. The last stands for any run of blanks.
inline constexpr std::string_view kSeparators = "\t;,| ";
/// Parts of `row`, without the quotes and blanks around them, and without empty ones at the end.
/// Nothing if a quote is left open. It stops once there are more than `kMostColumns`.
std::optional<Cells> cells_of(std::string_view row, char separator);
/// Whether it ends as a number without a unit does.
bool is_bare_number(std::string_view cell);

/// A column's heading, such as `Start_ns` or `size (MB)`.
struct Heading {
  /// In lower case, with '_' between its words.
  std::string name;
  std::string unit;
};
Heading heading_in(std::string_view cell);
/// The words of a heading or title, without punctuation and without "in". `sizeKB` is two.
std::vector<std::string> heading_words(std::string_view text);
/// Whether `word`, in any letter case, is one of the words of `list`.
bool is_among(std::string_view word, std::string_view list);

bool is_byte_unit(std::string_view word);
bool is_time_unit(std::string_view word);
/// Also those that are no certain number of bytes, such as packets.
bool is_size_unit(std::string_view word);
/// The unit that the words of a title or header give to sizes, or "". If there are two, it names
/// both, and so is no `is_byte_unit`.
std::string size_unit_among(std::span<const std::string> words);

/// Without separators of thousands, and with a point for a decimal comma, where that is certain.
std::string plain_number(std::string_view cell);
/// A bare number has the `unit` of its column. Each throws an `InputError` without a place.
Bytes size_in(std::string_view cell, std::string_view unit = {});
Time time_in(std::string_view cell, std::string_view unit);

}  // namespace weft::experiment
