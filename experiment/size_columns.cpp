#include "experiment/size_columns.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/errors.h"
#include "core/quantity.h"
#include "topologies/import/source.h"

namespace weft::experiment {
namespace {

namespace text = topologies::imports;

constexpr std::size_t kLongestHeading = 200;
constexpr std::string_view kShareWords = "cdf percent percentile probability cumulative";

/// By the first separator that makes two cells of the row. A unit may stand apart from its number.
Cells two_cells_of(std::string_view row) {
  row = text::trimmed(row.substr(0, row.find('#')));
  const bool is_empty = row.find_first_not_of("\t;,| \"`") == std::string_view::npos;
  if (is_empty) return {};
  // In `1000 97,5` the comma marks decimals.
  const bool has_decimal_comma = [&] {
    const std::size_t comma = row.find(',');
    const std::size_t blank = row.rfind(' ', comma);
    return blank < comma && comma != std::string_view::npos &&
           starts_with_number(row.substr(blank + 1));
  }();
  Cells cells;
  for (const char separator : kSeparators) {
    if (separator == ',' && has_decimal_comma) continue;
    cells = cells_of(row, separator).value_or(Cells{});
    if (cells.size() == 3 && separator == ' ' && !starts_with_number(cells[1])) {
      cells = {std::string_view{cells[0].begin(), cells[1].end()}, cells[2]};
    }
    if (cells.size() == 2) break;
  }
  return cells;
}

[[noreturn]] void refuse_size_unit(std::string_view word) {
  throw InputError(fmt::format(
      "sizes in '{}' have no certain number of bytes; give them in bytes, KB or KiB, and say "
      "so like `size (KB)`",
      text::shown(word)));
}

std::size_t place_among(std::span<const std::string> words, std::string_view list) {
  return std::ranges::find_if(words, [&](auto& word) { return is_among(word, list); }) -
         words.begin();
}

bool has_two_cells(std::string_view row) {
  return std::ranges::any_of(kSeparators, [&](char separator) {
    const auto cells = cells_of(row, separator);
    return cells && cells->size() == 2;
  });
}

/// No list has every unit, so the heading beside that of the shares must end in a known word.
void check_heading_of_sizes(std::string_view row) {
  const Cells cells = two_cells_of(row);
  if (cells.size() != 2) return;
  std::vector<std::string> words = heading_words(cells[0]);
  std::vector<std::string> other = heading_words(cells[1]);
  if (place_among(words, kShareWords) < words.size()) std::swap(words, other);
  if (words.empty() || place_among(other, kShareWords) == other.size()) return;
  const bool is_lone = words.size() == 1 && row.find_first_of("\t;,|") != std::string_view::npos;
  if (!is_lone && place_among(words, "size length count num number") == words.size()) return;
  const bool is_scaled = words.size() > 2 && starts_with_number(words[words.size() - 2]);
  if (!is_scaled && (is_size_unit(words.back()) || is_byte_unit(words.back()) ||
                     is_among(words.back(),
                              "size sizes flowsize length len value x flow flows message "
                              "distribution"))) {
    return;
  }
  refuse_size_unit(is_scaled ? words[words.size() - 2] + " " + words.back() : words.back());
}

}  // namespace

bool starts_with_number(std::string_view cell) {
  return !cell.empty() && text::has("0123456789+-.", cell.substr(0, 1)) &&
         cell.find_first_of("0123456789") <= 1;
}

void SizeColumns::learn_from(std::string_view row, std::string_view next) {
  row = row.substr(0, kLongestHeading);
  wide_ = wide_header_in(row);
  // Commas part the words of a title too, but no point has its columns.
  const Cells point = wide_ ? cells_in(next) : Cells{};
  if (point.size() != 2 || !std::ranges::all_of(point, starts_with_number)) wide_.reset();
  if (!wide_) return learn_from_words(row);
  const Cells headings = cells_in(row);
  learn_from_words(fmt::format("{}\t{}", headings[0], headings[1]));
}

Cells SizeColumns::cells_in(std::string_view row) const {
  if (!wide_) {
    Cells cells = two_cells_of(row);
    if (size_is_last_) std::ranges::reverse(cells);
    return cells;
  }
  const Cells cells = cells_of(row, wide_->separator).value_or(Cells{});
  if (cells.size() > std::max(wide_->size, wide_->share) && cells.size() <= wide_->width) {
    return {cells[wide_->size], cells[wide_->share]};
  }
  return two_cells_of(row).empty() ? Cells{} : Cells{row};
}

bool SizeColumns::is_heading(std::string_view row) const {
  if (wide_) return false;
  const Cells cells = two_cells_of(row);
  if (starts_with_number(cells[0])) return false;
  if (cells.size() != 2 || !starts_with_number(cells[1])) return true;
  return cells[0].find_first_of("0123456789") == std::string::npos &&
         row.find_first_of("\t;,|") == std::string_view::npos;
}

std::optional<SizeColumns::Wide> SizeColumns::wide_header_in(std::string_view row) {
  for (const char separator : kSeparators.substr(0, kSeparators.find(' '))) {
    const Cells cells = cells_of(row, separator).value_or(Cells{});
    std::vector<std::size_t> sizes;
    std::vector<std::size_t> shares;
    for (std::size_t place = 0; cells.size() > 2 && place < cells.size(); ++place) {
      const std::vector<std::string> words = heading_words(cells[place]);
      if (place_among(words, kShareWords) < words.size()) {
        shares.push_back(place);
      } else if (place_among(words, "size sizes flowsize length bytes") < words.size()) {
        sizes.push_back(place);
      }
    }
    if (sizes.size() == 1 && shares.size() == 1) {
      return Wide{separator, sizes[0], shares[0], cells.size()};
    }
  }
  return std::nullopt;
}

void SizeColumns::learn_from_words(std::string_view row) {
  const std::vector<std::string> words = heading_words(row);
  const std::size_t size = place_among(words, "size sizes flowsize length lengths unit units");
  const std::size_t share = place_among(words, kShareWords);
  const bool is_header = has_two_cells(row);
  const bool is_about_sizes = is_header || words.size() == 1 ||
                              std::min(size, share) < words.size() ||
                              text::has(" " + lower_case(row), " in ") || text::has(row, "(");
  if (const std::string named = size_unit_among(words); is_about_sizes && !named.empty()) {
    if (!is_byte_unit(named)) refuse_size_unit(named);
    unit_ = named;
  }
  check_heading_of_sizes(row);
  const std::size_t own_unit = std::ranges::find_if(words, is_size_unit) - words.begin();
  if (const std::size_t first = std::min(size, own_unit); std::max(first, share) < words.size()) {
    size_is_last_ = share < first && is_header;
  }
}

}  // namespace weft::experiment
