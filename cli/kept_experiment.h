/// The `experiment.yaml` of a result folder, with copies of the files that its workload reads.
#pragma once

#include <filesystem>

#include "experiment/experiment.h"

namespace weft::cli {

inline constexpr const char* kKeptExperiment = "experiment.yaml";
inline constexpr const char* kKeptInputs = "experiment.inputs";

/// The most that one workload item's files may hold to be copied; in a sweep, for each of its runs.
inline constexpr Bytes kLargestKeptInput = mebibytes(256);
inline constexpr Bytes kLargestKeptInputOfSweep = mebibytes(1);

/// `rerun` is the command that gives the result again, and opens the file as a comment. A pipe, or
/// files past `largest`, keep their absolute paths.
void keep_experiment(const std::filesystem::path& folder, experiment::Experiment experiment,
                     std::string_view rerun, Bytes largest = kLargestKeptInput);

}  // namespace weft::cli
