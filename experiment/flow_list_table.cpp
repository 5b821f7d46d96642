#include "experiment/flow_list_table.h"

#include <fmt/core.h>

#include "core/quantity.h"

namespace weft::experiment {
namespace {

namespace text = topologies::imports;

/// The first of each is its name in messages.
constexpr std::array<std::string_view, FlowTable::kFields> kFieldNames{
    "from src source sender src_host source_host from_host",
    "to dst dest destination receiver dst_host destination_host to_host",
    "size bytes flow_size",
    "start start_time starttime time at arrival arrival_time",
    "priority prio pg",
    "verb"};

Cells cells_or_none(std::string_view row, char separator) {
  return cells_of(row, separator).value_or(Cells{});
}

bool opens_with_digit(std::string_view cell) { return !cell.empty() && text::is_digit(cell[0]); }

FlowTable table_headed(std::string_view row, char separator) {
  FlowTable table{separator};
  const Cells cells = cells_or_none(row, separator);
  for (std::size_t index = 0; index < cells.size(); ++index) {
    // Between blanks, `size in KB` is still one heading.
    if (separator == ' ' && index > 0 && index + 1 < cells.size() && cells[index] == "in") {
      table.header.back().append(" in ").append(cells[++index]);
    } else {
      table.header.emplace_back(cells[index]);
    }
  }
  table.width = table.header.size();
  for (std::size_t place = 0; place < table.width; ++place) {
    const Heading heading = heading_in(text::shown(table.header[place]));
    const std::size_t field =
        std::ranges::find_if(kFieldNames,
                             [&](auto names) { return is_among(heading.name, names); }) -
        kFieldNames.begin();
    if (field == FlowTable::kFields) {
      table.others.push_back(place);
      continue;
    }
    if (table.columns[field]) table.doubled = field;
    table.columns[field] = {place,
                            heading.name == "bytes" && heading.unit.empty() ? "B" : heading.unit};
  }
  return table;
}

/// Nothing unless the row could be `from to size [start [priority]]`.
std::optional<FlowTable> table_without_header(std::string_view row) {
  using enum FlowTable::Field;
  for (const char separator : kSeparators) {
    const auto cells = cells_or_none(row, separator);
    // Three bare numbers open HPCC's topology files.
    const std::size_t least = separator == ' ' ? kStart + 1 : kSize + 1;
    if (cells.size() < least || cells.size() > kPriority + 1) continue;
    if (!opens_with_digit(cells[kSize])) continue;
    FlowTable table{.separator = separator, .width = cells.size()};
    for (std::size_t field = 0; field < cells.size(); ++field) table.columns[field] = {field};
    return table;
  }
  return std::nullopt;
}

void check_header(const DataFile& file, int line, const FlowTable& table) {
  using enum FlowTable::Field;
  if (table.width > kMostColumns) {
    file.refuse(line, fmt::format("this is past the limit of {} columns; remove those not needed",
                                  kMostColumns));
  }
  if (table.doubled) {
    file.refuse(line, fmt::format("two columns could be `{}`; rename or remove one",
                                  FlowTable::field_name(*table.doubled)));
  }
  std::string renaming;
  for (const std::size_t place : table.others) {
    const std::string heading = text::shown(table.header[place]);
    const std::string name = heading_in(heading).name;
    if (name.empty()) continue;
    if (renaming.empty()) renaming = fmt::format(", or rename one such as '{}'", heading);
    if ((name.starts_with("pri") || text::has(name, "prio")) && !table.columns[kPriority]) {
      file.refuse(line, fmt::format("'{}' may be meant as `priority`; name it that, or remove it",
                                    heading));
    }
    if (is_among(heading_words(name).back(), "unit units")) {
      file.refuse(line, fmt::format("units are not read from a column such as '{}'; remove it, and "
                                    "write cells like 8MB or headings like size_MB",
                                    heading));
    }
  }
  // A misspelt heading must not pass for a table in which all flows start at once.
  for (std::size_t field = kFrom; field <= (renaming.empty() ? kSize : kStart); ++field) {
    if (table.columns[field]) continue;
    file.refuse(line, fmt::format("no column is named `{}`; add one{}",
                                  FlowTable::field_name(field), renaming));
  }
}

/// The line that names the most fields, and its place. A title may name some, too.
std::pair<FlowTable, std::size_t> likeliest_header(std::span<const DataLine> lines, auto may_be) {
  std::pair<FlowTable, std::size_t> best;
  for (std::size_t index = 0; index < std::min(lines.size(), kMostTitleLines); ++index) {
    for (const char separator : kSeparators) {
      FlowTable table = table_headed(lines[index].text, separator);
      if (table.fields() > best.first.fields() && may_be(table)) best = {std::move(table), index};
    }
  }
  return best;
}

std::optional<FlowTable> table_under_header(const DataFile& file) {
  const auto lines = file.lines();
  auto [table, place] = likeliest_header(lines, [](auto& one) { return one.fields() >= 2; });
  if (table.fields() == 0) return std::nullopt;
  check_header(file, lines[place].number, table);
  for (const DataLine& title : lines.first(place)) {
    const auto bare = table_without_header(title.text);
    if (!table.could_hold(title.text) && !(bare && bare->could_hold(title.text))) continue;
    file.refuse(title.number,
                fmt::format("this looks like a flow, but the header is on line {}; move the header "
                            "to the top, or start this line with #",
                            lines[place].number));
  }
  table.rows = lines.subspan(place + 1);
  return table;
}

/// Whether a comment is a header over rows of so many cells. Prose has "from" and "to" as well.
bool heads_rows(const FlowTable& comment, std::size_t cells) {
  if (comment.others.size() <= 1) {
    return comment.fields() >= 3 || (comment.fields() == 2 && comment.width == cells);
  }
  const bool fits =
      std::ranges::all_of(std::span{comment.columns}.first(FlowTable::kSize + 1),
                          [&](const auto& column) { return column && column->place < cells; });
  return comment.fields() >= 3 && (comment.separator != ' ' || comment.width <= cells || fits);
}

std::optional<FlowTable> table_under_comment(const DataFile& file) {
  // A comment's words may be parted otherwise than the cells below it.
  for (const char separator : kSeparators) {
    const std::size_t cells = cells_or_none(file.lines()[0].text, separator).size();
    if (cells <= FlowTable::kSize) continue;
    auto [table, place] =
        likeliest_header(file.preamble(), [&](auto& one) { return heads_rows(one, cells); });
    if (table.fields() == 0) break;
    check_header(file, file.preamble()[place].number, table);
    table.separator = separator;
    table.rows = file.lines();
    return table;
  }
  return std::nullopt;
}

bool gives_sizes_a_unit(const DataLine& title) {
  const std::vector<std::string> words = heading_words(text::shown(title.text));
  const auto size = std::ranges::find_if(
      words, [](const std::string& word) { return is_among(word, "size sizes unit units"); });
  const std::string unit = size_unit_among({size, words.end()});
  return !unit.empty() && !is_among(unit, "b bytes");
}

}  // namespace

std::string_view FlowTable::field_name(std::size_t field) {
  std::string_view names = kFieldNames[field];
  return text::take_word(names);
}

bool FlowTable::could_hold(std::string_view line) const {
  std::string plain{line};
  std::erase(plain, '"');
  const Cells cells = cells_or_none(plain, separator);
  const auto cell = [&](Field field) -> std::string_view {
    const auto& column = columns[field];
    return column && column->place < cells.size() ? cells[column->place] : std::string_view{};
  };
  return !cell(kFrom).empty() && !cell(kTo).empty() && opens_with_digit(cell(kSize)) &&
         (cell(kStart).empty() || opens_with_digit(cell(kStart)));
}

std::optional<FlowTable> find_flow_table(const DataFile& file) {
  const auto lines = file.lines();
  if (lines.empty()) return std::nullopt;
  std::optional<FlowTable> table = table_under_header(file);
  if (!table) table = table_under_comment(file);
  if (!table) {
    table = table_without_header(lines[0].text);
    if (!table) return std::nullopt;
    table->rows = lines;
  }
  if (!table->columns[FlowTable::kSize]->unit.empty()) return table;
  // The header's other columns may have units of their own.
  const std::size_t above = lines.size() - table->rows.size();
  for (const auto titles : {file.preamble(), lines.first(above == 0 ? 0 : above - 1)}) {
    const auto title = std::ranges::find_if(titles, gives_sizes_a_unit);
    if (title != titles.end()) table->title_with_unit = *title;
  }
  return table;
}

}  // namespace weft::experiment
