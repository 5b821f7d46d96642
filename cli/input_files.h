/// The files that an experiment's workload reads each time that it is planned.
#pragma once

#include <fmt/core.h>

#include <filesystem>

#include "core/errors.h"
#include "experiment/experiment.h"
#include "experiment/size_distribution.h"
#include "experiment/training/chakra_files.h"

namespace weft::cli {

inline std::vector<std::string> input_files(const experiment::WorkloadItem& item) {
  if (const auto* file = std::get_if<experiment::FileWorkload>(&item)) return {file->path};
  if (const auto* trace = std::get_if<experiment::ChakraReplay>(&item))
    return experiment::trace_paths(trace->path);
  const auto* poisson = std::get_if<experiment::Poisson>(&item);
  if (poisson != nullptr && experiment::SizeDistribution::is_path(poisson->sizes))
    return {poisson->sizes.text()};
  return {};
}

inline std::vector<std::string> input_files(const experiment::Experiment& experiment) {
  std::vector<std::string> paths;
  for (const experiment::WorkloadItem& item : experiment.workload)
    std::ranges::move(input_files(item), std::back_inserter(paths));
  return paths;
}

/// Throws an `InputError` for a pipe, which would give its text to the first run alone.
inline void require_rereadable(const std::string& path) {
  if (std::error_code ignored; !std::filesystem::is_other(path, ignored)) return;
  throw InputError(
      fmt::format("{}: several runs must each read it; save it as an ordinary file", path));
}

}  // namespace weft::cli
