/// The folder that `--out` names.
#pragma once

#include <filesystem>

#include "cli/result_json.h"
#include "experiment/experiment.h"

namespace weft::cli {

/// Throws if a file of the result would take the place of a list of flows that the workload reads.
void refuse_to_replace_inputs(const std::filesystem::path& folder,
                              const experiment::Experiment& experiment);

/// Throws if `source` is an `experiment.yaml` of the user's own in the folder. The resolved one
/// would take its place, and go on reading copies of its files.
void refuse_to_replace_source(const std::filesystem::path& folder, const std::string& source);

bool holds_a_result(const std::filesystem::path& folder);
/// The names of all that an earlier result may have left in the folder, captures too.
std::vector<std::string> files_of_a_result(const std::filesystem::path& folder);

/// Writes `result.json`, `report.html`, and a file for each table that has rows. `run` is the
/// result in full, if the document is that of one run. `source` names the experiment.
void write_result_files(const std::filesystem::path& folder, const Json& result,
                        const experiment::Experiment& experiment, const experiment::Result* run,
                        std::string_view source);

}  // namespace weft::cli
