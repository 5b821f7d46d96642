#include "cli/kept_experiment.h"

#include "cli/input_files.h"
#include "experiment/experiment_file.h"
#include "runtime/whole_file.h"

namespace weft::cli {
namespace {

namespace fs = std::filesystem;

bool fit_within(const std::vector<std::string>& paths, Bytes room) {
  return std::ranges::all_of(paths, [&](const std::string& path) {
    std::error_code not_a_file;
    const std::uintmax_t size = fs::file_size(path, not_a_file);
    if (not_a_file) return false;
    room -= Bytes{static_cast<std::int64_t>(size)};
    return room >= Bytes{};
  });
}

void copy_into(const fs::path& folder, const std::vector<std::string>& paths) {
  std::error_code error;
  fs::create_directories(folder, error);
  for (const fs::path path : paths) {
    if (!error) fs::copy_file(path, folder / path.filename(), error);
  }
  if (error) runtime::cannot_write(folder, error.value());
}

}  // namespace

void keep_experiment(const fs::path& folder, experiment::Experiment experiment,
                     std::string_view rerun, Bytes largest) {
  for (std::size_t index = 0; index < experiment.workload.size(); ++index) {
    experiment::WorkloadItem& item = experiment.workload[index];
    const std::vector<std::string> paths = input_files(item);
    if (paths.empty() || !fit_within(paths, largest)) continue;
    const fs::path copies = fs::path{kKeptInputs} / std::to_string(index);
    copy_into(folder / copies, paths);
    // A trace may be named by its folder, or by the start of its files' names.
    change_path(item, [&](const fs::path& path) {
      return is_directory(path) ? copies : copies / path.filename();
    });
  }
  runtime::write_file(folder / kKeptExperiment, fmt::format("# This gives the result again: {}\n{}",
                                                            rerun, resolved_yaml(experiment)));
}

}  // namespace weft::cli
