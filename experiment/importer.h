/// Turns another tool's topology file into an experiment file.
#pragma once

#include "experiment/text_file.h"
#include "topologies/import/fitting.h"
#include "topologies/import/format.h"

namespace weft::experiment {

inline constexpr SizeLimit kImportSize{64 << 20, "import a part of the fabric"};

struct Imported {
  std::string_view format;
  topologies::imports::Fitted fabric;
  std::size_t hosts = 0;
  /// Of the scale-out network.
  std::size_t switches = 0;
  std::size_t links = 0;
  std::vector<std::string> assumptions;
  /// The experiment file, which opens with the assumptions as comments.
  std::string text;
};

/// Each throws an `InputError` with file, line and fix.
const topologies::imports::Format& format_of(const topologies::imports::Source& source);
Imported import_topology(std::string bytes, const std::string& file_name);

}  // namespace weft::experiment
