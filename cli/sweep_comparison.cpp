#include "cli/sweep_comparison.h"

#include <fmt/format.h>

#include "cli/table.h"

namespace weft::cli {
namespace {

Json combination_json(const Comparison& comparison, std::size_t index) {
  const Combination& combination = comparison.combinations[index];
  const std::size_t baseline = comparison.baseline();
  const std::string reason = reason_of(combination.runs);
  Json fields{{"label", comparison.grid.label(index)},
              {"settings", Json::object()},
              {"status", name_of(combination.status())},
              {"reason", reason.empty() ? Json{} : Json(reason)},
              {"findings", kinds_found(combination.runs)},
              {kFabricCost, or_null(combination.cost())},
              {"identical", seeds_agree(combination.runs)},
              {"metrics", Json::object()},
              {"differences", nullptr}};
  for (std::size_t axis = 0; const SweepChoice* choice : comparison.grid.choices(index))
    fields["settings"][comparison.grid.axes()[axis++].key] = choice->label;
  for (const Metric& metric : comparison.metrics) {
    fields["metrics"][metric.name] = estimate_json(estimate_of(combination.runs, metric.name));
    if (index == baseline) continue;
    fields["differences"][metric.name] = estimate_json(
        difference_of(combination.runs, comparison.combinations[baseline].runs, metric.name));
  }
  for (std::size_t seed = 0; seed < combination.runs.size(); ++seed) {
    Json run = outcome_json(combination.runs[seed]);
    const std::string& folder = combination.folders[seed];
    run["folder"] = folder.empty() ? Json{} : Json(folder);
    fields["runs"].push_back(std::move(run));
  }
  return fields;
}

/// So that the user's text can neither break a row nor steer the terminal.
std::string on_one_line(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' '; }, ' ');
  return text;
}

/// The columns that say which combination a row is, and those of the metrics.
class ComparisonTable {
 public:
  explicit ComparisonTable(const Comparison& comparison) : grid_(comparison.grid), rows_(1) {
    for (const SweepAxis& axis : grid_.axes()) rows_.front().push_back(on_one_line(axis.key));
    for (const Metric& metric : comparison.metrics) rows_.front().push_back(metric.title());
    rows_.front().emplace_back("cost (USD)");
  }

  Cells& add_row(std::size_t combination, std::string remarks = {}) {
    remarks_.push_back(on_one_line(std::move(remarks)));
    Cells& cells = rows_.emplace_back();
    for (const SweepChoice* choice : grid_.choices(combination))
      cells.push_back(on_one_line(choice->label));
    return cells;
  }

  void print() const {
    for (std::size_t row = 0; const std::string& line : table_lines(rows_, grid_.axes().size()))
      fmt::print("{}{}\n", line, remarks_[row++]);
  }

 private:
  const SweepGrid& grid_;
  std::vector<Cells> rows_;
  std::vector<std::string> remarks_{""};
};

void print_differences(const Comparison& comparison) {
  const std::size_t first = comparison.baseline();
  const Combination& baseline = comparison.combinations[first];
  const std::string label = on_one_line(comparison.grid.label(first));
  if (baseline.status() > RunStatus::kFallback) {
    fmt::print("\nThere are no differences, since the first combination ({}) did not finish.\n",
               label);
    return;
  }
  ComparisonTable table{comparison};
  bool any = false;
  for (std::size_t index = first + 1; index < comparison.combinations.size(); ++index) {
    const Combination& other = comparison.combinations[index];
    if (other.status() > RunStatus::kFallback) continue;
    any = true;
    Cells& cells = table.add_row(index, other.status() == RunStatus::kDone ? "" : "  ! fallback");
    for (const Metric& metric : comparison.metrics)
      cells.push_back(
          estimate_text(difference_of(other.runs, baseline.runs, metric.name), metric, true));
    cells.push_back(fmt::format("{:+.0f}", *other.cost() - *baseline.cost()));
  }
  if (!any) return;
  fmt::print("\nDifferences from {}{}, paired by seed:\n", label,
             baseline.status() == RunStatus::kDone ? "" : " (! fallback)");
  table.print();
}

}  // namespace

std::optional<double> Combination::cost() const {
  for (const Measurement& run : runs) {
    if (const auto dollars = run.value(kFabricCost)) return dollars;
  }
  return std::nullopt;
}

std::size_t Comparison::baseline() const {
  const auto first = std::ranges::find_if(
      combinations, [](const Combination& one) { return one.status() != RunStatus::kSkipped; });
  return static_cast<std::size_t>(first - combinations.begin());
}

SeedVerdict Comparison::verdict() const {
  SeedVerdict verdict;
  for (const Combination& one : combinations) {
    if (one.status() != RunStatus::kSkipped) verdict.add(one.runs);
  }
  return verdict;
}

Json comparison_json(const Comparison& comparison) {
  const auto lacks_a_run = [](const Combination& one) {
    return std::ranges::count(one.runs, RunStatus::kNotRun, &Measurement::status) > 0;
  };
  Json document{{"version", experiment::kFormatVersion},
                {"weft_version", WEFT_VERSION},
                {"source", comparison.arguments.run.file.source},
                {"set", comparison.arguments.run.file.assignments},
                {"partial", std::ranges::any_of(comparison.combinations, lacks_a_run)},
                {"repeat", comparison.seeds()},
                {"reused_runs", comparison.reused},
                {"baseline", comparison.baseline()}};
  document.update(comparison.verdict().fields());
  for (const SweepAxis& axis : comparison.grid.axes()) {
    Json values = Json::array();
    for (const SweepChoice& choice : axis.choices) values.push_back(choice.label);
    document["axes"].push_back({{"key", axis.key}, {"values", std::move(values)}});
    if (!axis.choices.front().is_case()) continue;
    for (const SweepChoice& choice : axis.choices)
      document["cases"][choice.label] = choice.assignments;
  }
  document["metrics"] = Json::array();
  for (const Metric& metric : comparison.metrics) {
    document["metrics"].push_back({{"name", metric.name},
                                   {"help", metric.help},
                                   {"title", metric.title()},
                                   {"scale", metric.scale()}});
  }
  Json combinations = Json::array();
  for (std::size_t index = 0; index < comparison.combinations.size(); ++index)
    combinations.push_back(combination_json(comparison, index));
  document["combinations"] = std::move(combinations);
  // A path or a name need not be UTF-8.
  return Json::parse(document.dump(-1, ' ', false, Json::error_handler_t::replace));
}

void print_comparison(const Comparison& comparison) {
  ComparisonTable table{comparison};
  bool cut_short = false;
  for (std::size_t index = 0; index < comparison.combinations.size(); ++index) {
    const Combination& combination = comparison.combinations[index];
    Cells& cells = table.add_row(index, remarks_on(combination.runs));
    for (const Metric& metric : comparison.metrics)
      cells.push_back(estimate_text(estimate_of(combination.runs, metric.name), metric));
    cells.push_back(combination.cost() ? fmt::format("{:.0f}", *combination.cost()) : "-");
    cut_short = cut_short || combination.status() == RunStatus::kUnfinished;
  }
  table.print();
  if (cut_short) {
    fmt::print("An unfinished run has no times or rates, and its counts cover only what it did.\n");
  }
  const bool repeats = comparison.arguments.run.repeat.has_value();
  if (repeats) print_differences(comparison);
  const SeedVerdict verdict = comparison.verdict();
  // Rows of one seed each may differ by luck alone.
  if (repeats || verdict.any_random()) fmt::print("\n{}\n", verdict.note());
}

}  // namespace weft::cli
