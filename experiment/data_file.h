/// The text of a file that a workload reads, as numbered lines.
#pragma once

#include "core/errors.h"
#include "experiment/table_cells.h"
#include "experiment/workload.h"
#include "topologies/import/source.h"

namespace weft::experiment {

using DataLine = topologies::imports::Line;

class DataFile : public topologies::imports::Source {
 public:
  /// Refuses a row that starts with a spreadsheet's error, which would pass for a comment.
  DataFile(std::string name, std::string text);

  /// The comments above the first line, without their `#`. NumPy writes a header as one.
  [[nodiscard]] std::span<const DataLine> preamble() const { return preamble_; }

 private:
  std::vector<DataLine> preamble_;
};

/// Takes UTF-8, or UTF-16 with a byte order mark. A file that cannot be read is a `SettingError`
/// under `key`.
DataFile read_data_file(const std::string& path, const std::string& key);

/// Calls `read`, and gives any `InputError` from it this line.
auto at_line(const DataFile& file, int line, auto&& read) {
  try {
    return read();
  } catch (const InputError& error) {
    file.refuse(line, error.what());
  }
}

}  // namespace weft::experiment
