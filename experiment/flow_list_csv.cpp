/// A table of flows, as a spreadsheet, a script or Weft itself writes it.
#include <fmt/core.h>

#include <algorithm>

#include "core/quantity.h"
#include "experiment/flow_list.h"
#include "experiment/flow_list_table.h"

namespace weft::experiment {
namespace {

namespace text = topologies::imports;

constexpr std::size_t kMostLinesInRow = 100;

/// Refuses a cell that is not read, but would change what the row means.
void check_other_cells(const FlowTable& table, const Cells& cells) {
  const auto& size = *table.columns[FlowTable::kSize];
  const auto& start = table.columns[FlowTable::kStart];
  for (const std::size_t place : table.others) {
    if (place >= cells.size() || cells[place].empty()) continue;
    const std::string_view cell = cells[place];
    // Pandas leaves the first column, its index, without a heading.
    if (table.header[place].empty() && (place > 0 || !(start || text::natural(cell)))) {
      throw InputError(fmt::format("'{}' is in column {}, which has no heading; give it one",
                                   text::shown(cell), place + 1));
    }
    if (text::is_digit(cell[0])) continue;
    const auto refuse_if_bare = [&](const FlowTable::Column& column, std::string_view unit) {
      if (!is_bare_number(cells[column.place]) || lower_case(cell) == lower_case(unit)) return;
      throw InputError(
          fmt::format("'{1}' may be the unit of {0}; write {0}{1} in one cell, or give "
                      "that number its own unit",
                      text::shown(cells[column.place]), text::shown(cell)));
    };
    if (is_size_unit(cell) || (place == size.place + 1 && is_among(cell, "k m g"))) {
      refuse_if_bare(size, size.unit.empty() || size.unit == "B" ? "bytes" : size.unit);
    }
    if (start && place == start->place + 1 && is_time_unit(cell)) {
      refuse_if_bare(*start, start->unit);
    }
  }
}

struct FlowRow {
  std::string_view from;
  std::string_view to;
  ListedFlow flow;
};

/// Throws an `InputError` without a place.
FlowRow flow_in_row(const FlowTable& table, const Cells& cells) {
  using enum FlowTable::Field;
  if (cells.size() > table.width) {
    throw InputError(fmt::format(
        "this row has {} cells, but the table has {} columns; put quotes round a cell that holds "
        "the separator",
        cells.size(), table.width));
  }
  const auto cell = [&](FlowTable::Field field) -> std::string_view {
    const auto& column = table.columns[field];
    if (column && column->place < cells.size() && !cells[column->place].empty()) {
      return cells[column->place];
    }
    if (field > kStart || !column) return {};
    throw InputError(fmt::format("`{}` is empty; fill it in, or start the row with #",
                                 FlowTable::field_name(field)));
  };
  FlowRow row{cell(kFrom), cell(kTo), {.size = size_in(cell(kSize), table.columns[kSize]->unit)}};
  if (table.title_with_unit && is_bare_number(cell(kSize))) {
    throw InputError(fmt::format(
        "line {} may give the size '{}' a unit; write the unit in the cell, or name the column "
        "like size_KB or size_B",
        table.title_with_unit->number, text::shown(cell(kSize))));
  }
  if (const std::string_view start = cell(kStart); !start.empty()) {
    const std::string& unit = table.columns[kStart]->unit;
    if (unit.empty() && start.find_first_not_of("0123456789.") == std::string_view::npos &&
        start.find_first_not_of("0.") != std::string_view::npos) {
      throw InputError(fmt::format(
          "the start '{0}' has no unit; write it like {0}us, or name the column like start_us",
          text::shown(start)));
    }
    row.flow.start = time_in(start, unit);
  }
  if (!cell(kPriority).empty()) {
    const std::int64_t priority = parse_integer(text::shown(cell(kPriority)));
    if (priority < 0 || priority > 7) {
      throw InputError(fmt::format("the priority is {}; give 0 to 7", priority));
    }
    row.flow.priority = priority;
  }
  check_other_cells(table, cells);
  // In a result, a read goes by its requester, and its data the other way.
  if (!cell(kVerb).empty() && lower_case(cell(kVerb)) == "read") std::swap(row.from, row.to);
  return row;
}

/// Such as the line under a header in Markdown, or the end of its fence.
bool is_rule(const Cells& cells) {
  return std::ranges::all_of(cells, [](std::string_view cell) {
    return cell.find_first_not_of("-=:+`") == std::string_view::npos;
  });
}

/// A result has neither time for a flow whose trigger never fired.
bool never_started(const FlowTable& table, const Cells& cells) {
  const auto is_empty = [&](std::string_view heading) {
    const std::size_t place = std::ranges::find(table.header, heading) - table.header.begin();
    return place < table.header.size() && (place >= cells.size() || cells[place].empty());
  };
  return is_empty("start_ns") && is_empty("fct_ns");
}

/// A quoted cell may go on from the `first` line of its row to a `later`, where other cells follow.
bool would_swallow_a_flow(const FlowTable& table, std::string_view first, std::string_view later) {
  const std::size_t quote = later.find('"');
  const bool closes =
      quote != std::string_view::npos && later.substr(quote + 1).starts_with(table.separator);
  return table.could_hold(closes && !table.could_hold(first) ? later.substr(0, quote) : later);
}

/// Takes the next row of `lines`. Its cells may be parts of `joined`.
Cells take_row(const DataFile& file, const FlowTable& table, std::span<const DataLine>& lines,
               std::string& joined) {
  std::size_t count = 1;
  auto cells = cells_of(lines[0].text, table.separator);
  if (!cells) joined = lines[0].text;
  for (; !cells; ++count) {
    if (count == std::min(lines.size(), kMostLinesInRow) ||
        would_swallow_a_flow(table, lines[0].text, lines[count].text)) {
      file.refuse(lines[0].number, "a quote is left open; close it");
    }
    joined += lines[count].text;
    if (text::has(lines[count].text, "\"")) cells = cells_of(joined, table.separator);
  }
  lines = lines.subspan(count);
  return std::move(*cells);
}

}  // namespace

bool read_csv_flows(FlowListing& listing) {
  const DataFile& file = listing.file;
  const auto table = find_flow_table(file);
  if (!table) return false;
  std::string joined;
  for (std::span<const DataLine> lines = table->rows; !lines.empty();) {
    const int line = lines[0].number;
    const Cells cells = take_row(file, *table, lines, joined);
    if (is_rule(cells) || std::ranges::equal(cells, table->header)) continue;
    if (never_started(*table, cells)) {
      listing.list.unstarted_lines.push_back(line);
      continue;
    }
    FlowRow row = at_line(file, line, [&] { return flow_in_row(*table, cells); });
    row.flow.line = line;
    listing.add(row.from, row.to, row.flow);
  }
  return true;
}

}  // namespace weft::experiment
