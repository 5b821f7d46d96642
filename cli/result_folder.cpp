#include "cli/result_folder.h"

#include <fmt/format.h>

#include <fstream>

#include "cli/csv.h"
#include "cli/flow_statistics.h"
#include "cli/kept_experiment.h"
#include "cli/report.h"
#include "cli/series_tables.h"
#include "runtime/whole_file.h"

namespace weft::cli {
namespace {

namespace fs = std::filesystem;
using runtime::write_file;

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
  std::vector<std::string> names{"result.json", kKeptExperiment, kKeptInputs,
                                 "report.html", "bench.csv",     "time.svg",
                                 "busbw.svg",   "runs.csv",      "comparison.csv"};
  for (const RunFile& file : kRunFiles) names.emplace_back(file.name);
  for (const char* table : kTables) names.push_back(fmt::format("{}.csv", table));
  for (const char* table : kCollectiveLists) names.push_back(fmt::format("{}.csv", table));
  return names;
}

/// Weft names the first interface `NODE:PEER`, within the first few bytes of `NODE.pcapng`.
bool is_capture_of_a_node(const fs::path& path) {
  if (path.extension() != ".pcapng" || !is_regular_file(path)) return false;
  const std::string name = path.stem().string() + ":";
  std::string start(64 + name.size(), '\0');
  std::ifstream{path}.read(start.data(), std::ssize(start));
  return start.find(name) != std::string::npos;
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

void refuse_to_replace_source(const fs::path& folder, const std::string& source) {
  std::error_code missing;
  if (!equivalent(folder / kKeptExperiment, source, missing) || holds_a_result(folder)) return;
  throw InputError(
      fmt::format("--out {} would replace {}, which is no result's; name another folder",
                  folder.string(), source));
}

bool holds_a_result(const fs::path& folder) { return exists(folder / "result.json"); }

std::vector<std::string> files_of_a_result(const fs::path& folder) {
  std::vector<std::string> names = result_file_names();
  if (!holds_a_result(folder)) return names;
  for (const fs::path& path : fs::directory_iterator{folder}) {
    if (is_capture_of_a_node(path)) names.push_back(path.filename());
  }
  return names;
}

void write_result_files(const fs::path& folder, const Json& result,
                        const experiment::Experiment& experiment, const experiment::Result* run,
                        std::string_view source) {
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
