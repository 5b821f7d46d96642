#include "cli/result_folder.h"

#include <fmt/format.h>
#include <unistd.h>

#include "cli/csv.h"
#include "cli/flow_statistics.h"
#include "cli/report.h"
#include "cli/series_tables.h"
#include "cli/whole_file.h"
#include "experiment/experiment_file.h"

namespace weft::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::array kTables{"flows", "collectives", "training", "ports", "findings"};

/// The lists in a collective's row, which have tables of their own.
constexpr std::array kCollectiveLists{"rank_times", "switches"};

/// What only the full result of one run gives. A file without text is not written.
struct RunFile {
  const char* name;
  std::string (*text)(const experiment::Result&);
};
constexpr auto kRunFiles = std::to_array<RunFile>({
    {"fct.txt", [](const experiment::Result& run) { return fct_text(run.flows); }},
    {"slowdown.csv",
     [](const experiment::Result& run) {
       const Json rows = slowdown_rows(run.flows);
       return rows.empty() ? "" : csv_text(rows);
     }},
    {"fabric_series.csv", fabric_series_csv},
    {"port_series.csv", port_series_csv},
    {"flow_series.csv", flow_series_csv},
});

std::vector<std::string> result_file_names() {
  std::vector<std::string> names{"result.json", "experiment.yaml", "report.html",
                                 "bench.csv",   "time.svg",        "busbw.svg"};
  for (const RunFile& file : kRunFiles) names.emplace_back(file.name);
  for (const char* table : kTables) names.push_back(fmt::format("{}.csv", table));
  for (const char* table : kCollectiveLists) names.push_back(fmt::format("{}.csv", table));
  return names;
}

void write_table(const fs::path& folder, std::string_view name, const Json& rows) {
  if (!rows.empty()) write_file(folder / fmt::format("{}.csv", name), csv_text(rows));
}

void write_collectives(const fs::path& folder, Json collectives) {
  for (const char* list : kCollectiveLists) {
    Json rows = Json::array();
    for (std::size_t index = 0; index < collectives.size(); ++index) {
      for (const Json& item : collectives[index][list]) {
        rows.push_back({{"collective", index}});
        rows.back().update(item);
      }
      collectives[index].erase(list);
    }
    write_table(folder, list, rows);
  }
  write_table(folder, "collectives", collectives);
}

}  // namespace

void refuse_to_replace_inputs(const fs::path& folder, const experiment::Experiment& experiment) {
  for (const std::string& name : result_file_names()) {
    for (std::size_t index = 0; index < experiment.workload.size(); ++index) {
      const auto* const file = std::get_if<experiment::FileWorkload>(&experiment.workload[index]);
      std::error_code missing;
      if (file == nullptr || !fs::equivalent(file->path, folder / name, missing)) continue;
      throw InputError(
          fmt::format("--out {} would replace {}, which workload.{} reads; name another folder",
                      folder.string(), name, index));
    }
  }
}

void clear_result_folder(const fs::path& folder, std::vector<std::string> other_files) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error && access(folder.c_str(), W_OK) != 0) error.assign(errno, std::generic_category());
  if (error) {
    throw InputError(fmt::format("--out {}: {}; name a folder that you can write to",
                                 folder.string(), error.message()));
  }
  std::vector<std::string> names = std::move(other_files);
  std::ranges::move(result_file_names(), std::back_inserter(names));
  std::erase_if(names, [&](const std::string& name) { return !fs::exists(folder / name); });
  if (names.empty()) return;

  fs::path earlier;
  for (int index = 1; earlier.empty() || fs::exists(earlier); ++index) {
    earlier = folder / fmt::format("earlier-{}", index);
  }
  fs::create_directory(earlier);
  for (const std::string& name : names) fs::rename(folder / name, earlier / name);
  fmt::print(stderr, "Moved the earlier {} to {}\n", fmt::join(names, ", "), earlier.string());
}

void write_result_folder(const fs::path& folder, const Json& result,
                         const experiment::Experiment& experiment, const experiment::Result* run,
                         std::string_view source) {
  write_file(folder / "experiment.yaml", resolved_yaml(experiment));
  write_file(folder / "result.json", json_text(result));
  for (const char* table : kTables) {
    if (!result.contains(table)) continue;
    if (table == std::string_view{"collectives"}) {
      write_collectives(folder, result[table]);
    } else if (table == std::string_view{"ports"} && result.contains("ports_omitted")) {
      write_table(folder, table, port_rows(*run));
    } else {
      write_table(folder, table, result[table]);
    }
  }
  for (const RunFile& file : kRunFiles) {
    const std::string text = run == nullptr ? "" : file.text(*run);
    if (!text.empty()) write_file(folder / file.name, text);
  }
  write_file(folder / "report.html", report_text(source, result, experiment, run));
}

}  // namespace weft::cli
