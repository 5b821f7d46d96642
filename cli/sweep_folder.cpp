/// The files that compare a sweep's runs.
#include <fmt/format.h>

#include "cli/csv.h"
#include "cli/draft.h"
#include "cli/page.h"
#include "cli/result_folder.h"
#include "cli/sweep_comparison.h"
#include "runtime/whole_file.h"

namespace weft::cli {
namespace {

/// The cells with which each of a combination's rows opens.
Json opening_cells(const Json& combination, std::size_t index) {
  Json cells{{"combination", index}};
  cells.update(combination["settings"]);
  return cells;
}

Json rows_by_run(const Json& combinations) {
  Json rows = Json::array();
  for (std::size_t index = 0; index < combinations.size(); ++index) {
    const Json& combination = combinations[index];
    for (std::size_t seed = 0; seed < combination["runs"].size(); ++seed) {
      const Json& run = combination["runs"][seed];
      Json row = opening_cells(combination, index);
      row["seed"] = run["seed"];
      row["status"] = run["status"];
      for (const auto& metric : combination["metrics"].items())
        row[metric.key()] = metric.value()["samples"][seed];
      row[kFabricCost] = combination[kFabricCost];
      const auto kinds = run["findings"].get<std::vector<std::string>>();
      row["finding_kinds"] = fmt::format("{}", fmt::join(kinds, " "));
      row["reason"] = run["reason"];
      row["folder"] = run["folder"];
      rows.push_back(std::move(row));
    }
  }
  return rows;
}

Json rows_by_metric(const Json& combinations) {
  Json rows = Json::array();
  for (std::size_t index = 0; index < combinations.size(); ++index) {
    const Json& combination = combinations[index];
    for (const auto& metric : combination["metrics"].items()) {
      Json row = opening_cells(combination, index);
      row["status"] = combination["status"];
      row["metric"] = metric.key();
      const auto add = [&](const std::string& name, const Json& estimate) {
        const Json interval = estimate.is_null() ? Json{} : estimate["ci95"];
        row[name] = estimate.is_null() ? Json{} : estimate["mean"];
        row[name + "_low"] = interval.is_null() ? Json{} : interval[0];
        row[name + "_high"] = interval.is_null() ? Json{} : interval[1];
      };
      add("mean", metric.value());
      const Json& differences = combination["differences"];
      add("difference", differences.is_null() ? Json{} : differences[metric.key()]);
      row[kFabricCost] = combination[kFabricCost];
      rows.push_back(std::move(row));
    }
  }
  return rows;
}

}  // namespace

void write_comparison(const std::filesystem::path& folder, const Json& document) {
  using runtime::write_file;
  const Json& combinations = document["combinations"];
  const std::filesystem::path source = document["source"].get<std::string>();
  Draft draft{folder};
  write_file(draft.path() / "result.json", json_text(document));
  write_file(draft.path() / "runs.csv", csv_text(rows_by_run(combinations)));
  write_file(draft.path() / "comparison.csv", csv_text(rows_by_metric(combinations)));
  write_file(draft.path() / "report.html",
             page_text("Sweep of " + source.filename().string(), {"sweep.js"}, document));
  draft.publish(files_of_a_result(folder));
}

}  // namespace weft::cli
