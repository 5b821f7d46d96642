#include "experiment/data_file.h"

#include <fmt/core.h>

#include <algorithm>

#include "experiment/text_file.h"

namespace weft::experiment {
namespace {

/// Room for a result's table of as many flows as a run holds.
constexpr SizeLimit kDataFileSize{96 << 20, "split it into several runs"};
constexpr std::size_t kLongestDataLine = 16 << 10;

bool is_spreadsheet_error(std::string_view row) {
  constexpr std::size_t kLongestError = 16;
  row = row.substr(0, kLongestError);
  const std::string_view cell = row.substr(0, row.find_first_of(kSeparators));
  return cell == "#N/A" ||
         (cell.size() > 2 && (cell.ends_with('!') || cell.ends_with('?')) &&
          cell.find_first_not_of("#ABCDEFGHIJKLMNOPQRSTUVWXYZ/0!?") == std::string_view::npos);
}

}  // namespace

DataFile::DataFile(std::string name, std::string text)
    : Source(std::move(name), std::move(text), kLongestDataLine) {
  std::string_view rest = Source::text();
  for (int number = 1; !rest.empty(); ++number) {
    std::string_view row = topologies::imports::trimmed(topologies::imports::take_line(rest));
    if (!row.starts_with('#')) continue;
    if (is_spreadsheet_error(row)) {
      refuse(number,
             "this row starts with a spreadsheet's error; mend the cell, or remove the row");
    }
    if (lines().empty() || number > lines().front().number || preamble_.size() == kMostTitleLines) {
      continue;
    }
    row.remove_prefix(std::min(row.find_first_not_of("# \t"), row.size()));
    if (!row.empty()) preamble_.push_back({number, row});
  }
}

DataFile read_data_file(const std::string& path, const std::string& key) {
  try {
    return {path, plain_text(read_file(path, kDataFileSize), Place::of(path))};
  } catch (const UnreadableFile& error) {
    throw SettingError(key, fmt::format("cannot read {} ({}); a path is relative to the experiment "
                                        "file, or with a preset to the working directory",
                                        path, error.cause()));
  }
}

}  // namespace weft::experiment
