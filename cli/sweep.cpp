/// `weft sweep`: a run for each combination and seed, each in a process of its own.
#include <fmt/format.h>

#include <csignal>
#include <thread>

#include "cli/draft.h"
#include "cli/fallbacks.h"
#include "cli/input_files.h"
#include "cli/lasting_output.h"
#include "cli/ranked.h"
#include "cli/result_folder.h"
#include "cli/runner.h"
#include "cli/stop_signals.h"
#include "cli/sweep_comparison.h"
#include "cli/sweep_run.h"
#include "experiment/planner.h"
#include "experiment/spelling.h"

namespace weft::cli {
namespace {

class SweepRunner {
 public:
  /// Reads every combination, so that a slip shows before any time is spent.
  SweepRunner(const SweepArguments& arguments, const SweepGrid& grid)
      : arguments_(arguments),
        grid_(grid),
        files_(grid.size()),
        refusals_(grid.size()),
        runs_of_(grid.size()) {
    for (std::size_t index = 0; index < grid.size(); ++index) {
      try {
        files_[index].emplace(
            experiment::ExperimentFile::open(arguments.run.file.source, grid.assignments(index)));
      } catch (const InputError& error) {
        refusals_[index] = grid.retold(index, error.what());
      }
    }
    refuse_misspelt_keys();
    refuse_if_none_valid();
    list_runs();
    if (arguments.run.no_fallback) refuse_fallbacks();
    if (!arguments.run.out) return;
    refuse_to_move_inputs(*arguments.run.out);
    store_.emplace(*arguments.run.out);
    outlast_readers();
  }

  /// Those that the folder lacks, until all are done or a stop signal comes.
  void run_missing(runtime::Ranks* ranks) {
    std::vector<SweepRun*> missing;
    for (SweepRun& run : runs_) {
      if (auto kept = store_ ? store_->find(run.digest) : std::nullopt) {
        run.measurement = std::move(*kept);
      } else {
        missing.push_back(&run);
      }
    }
    reused_ = runs_.size() - missing.size();
    if (reused_ > 0)
      fmt::print(stderr, "{} holds {} of the {} runs.\n", *arguments_.run.out, reused_,
                 runs_.size());

    const auto quiet_until = std::chrono::steady_clock::now() + std::chrono::seconds{2};
    std::size_t ended = reused_;
    note_stop_signals();
    const auto job = [&](std::size_t index) {
      if (store_) store_->leave_lock_to_parent();
      const SweepRun& run = *missing[index];
      return measurement_text(attempt(run, arguments_, grid_, *files_[run.combination], digests_));
    };
    const auto on_end = [&](std::size_t index, const ChildEnd& end) {
      SweepRun& run = *missing[index];
      run.measurement = end.answer ? parse_measurement(*end.answer) : crash(run, end.signal);
      ++ended;
      if (std::chrono::steady_clock::now() < quiet_until) return;
      fmt::print(stderr, "{} of {}: {}, seed {}: {}\n", ended, runs_.size(),
                 experiment::excerpt(grid_.label(run.combination)), run.seed,
                 name_of(run.measurement.status));
    };
    if (ranks != nullptr) {
      const auto description = [&](std::size_t index) { return missing[index]->description(); };
      run_on_ranks(*ranks, missing.size(), arguments_.jobs.value_or(1), job, description, on_end);
    } else {
      const unsigned cores = std::max(1U, std::thread::hardware_concurrency());
      run_in_children(missing.size(), arguments_.jobs.value_or(cores), job, on_end);
    }
  }

  /// Some faults of a combination show only when it is planned.
  Comparison compare(std::vector<Metric> metrics) {
    Comparison comparison{arguments_, grid_, {}, std::move(metrics), reused_};
    std::vector<Measurement> all;
    for (std::size_t index = 0; index < grid_.size(); ++index) {
      const Combination& combination = comparison.combinations.emplace_back(gathered(index));
      if (combination.status() == RunStatus::kSkipped)
        refusals_[index] = worst_of(combination.runs).reason;
      all.insert(all.end(), combination.runs.begin(), combination.runs.end());
    }
    refuse_if_none_valid();
    if (arguments_.run.metrics.empty()) comparison.metrics = usual_metrics(all);
    return comparison;
  }

  void refuse_misspelt_keys() const { grid_.refuse_misspelt_keys(refusals_); }

  [[nodiscard]] ExitStatus exit_status() const {
    std::vector<Measurement> ran;
    for (const SweepRun& run : runs_) {
      if (run.measurement.status == RunStatus::kFailed) return kEmulatorFailed;
      if (run.measurement.status != RunStatus::kSkipped) ran.push_back(run.measurement);
    }
    return exit_status_of(ran, arguments_.run);
  }

 private:
  void refuse_if_none_valid() const {
    if (std::ranges::count(refusals_, std::string{}) > 0) return;
    const std::string& first = refusals_.front();
    if (std::ranges::count(refusals_, first) == std::ssize(refusals_)) throw InputError(first);
    throw InputError(
        fmt::format("{}\nNo combination is valid; that was the first one's reason.", first));
  }

  void refuse_fallbacks() const {
    for (const SweepRun& run : runs_) {
      std::optional<std::string> refusal;
      try {
        refusal = refusal_of_fallback(make_plan(experiment_of(run)));
      } catch (const std::exception&) {
        continue;  // Its run will tell of that.
      }
      if (!refusal) continue;
      throw InputError(
          fmt::format("{}: {}", experiment::excerpt(grid_.label(run.combination)), *refusal));
    }
  }

  /// The comparison moves whatever looks like an earlier result, so the sweep could not be resumed.
  void refuse_to_move_inputs(const std::filesystem::path& folder) const {
    for (const auto& file : files_) {
      if (file) refuse_to_replace_inputs(folder, file->experiment());
    }
    std::error_code missing;
    if (!equivalent(folder / "experiment.yaml", arguments_.run.file.source, missing)) return;
    throw InputError(fmt::format(
        "--out {} would move experiment.yaml, which the sweep reads; name another folder",
        folder.string()));
  }

  [[nodiscard]] experiment::Experiment experiment_of(const SweepRun& run) const {
    return run.experiment_in(*files_[run.combination]);
  }

  void list_runs() {
    std::map<std::string, std::size_t> known;
    bool any_work = false;
    for (std::size_t index = 0; index < grid_.size(); ++index) {
      if (!files_[index]) continue;
      const experiment::Experiment& experiment = files_[index]->experiment();
      std::ranges::for_each(input_files(experiment), require_rereadable);
      any_work = any_work || !experiment.workload.empty();
      for (const auto seed : seeds_from(experiment.seed, arguments_.run.repeat.value_or(1))) {
        SweepRun run{index, seed, {}, {seed, RunStatus::kNotRun, "the sweep was interrupted"}};
        run.digest = digests_.of(experiment_of(run));
        const auto [place, is_new] = known.try_emplace(run.digest, runs_.size());
        if (is_new) runs_.push_back(std::move(run));
        runs_of_[index].push_back(place->second);
      }
    }
    if (!any_work) warn_of_no_workload(arguments_.run.file.source);
  }

  static Measurement crash(const SweepRun& run, int signal) {
    std::string reason = "its process gave no result";
    if (signal != 0) reason = fmt::format("ended by signal {} ({})", signal, strsignal(signal));
    if (signal == SIGKILL) reason += fmt::format("; if memory ran out, {}", kMemoryAdvice);
    return {run.seed, RunStatus::kFailed, reason};
  }

  [[nodiscard]] Combination gathered(std::size_t index) const {
    if (!files_[index]) return {{{std::nullopt, RunStatus::kSkipped, refusals_[index]}}, {""}};
    Combination combination;
    for (const std::size_t run : runs_of_[index]) {
      const Measurement& measurement = combination.runs.emplace_back(runs_[run].measurement);
      const bool is_kept = store_ && !measurement.values.empty();
      combination.folders.push_back(is_kept ? RunStore::path_of(runs_[run].digest) : "");
    }
    return combination;
  }

  const SweepArguments& arguments_;
  const SweepGrid& grid_;
  /// These three are by combination. One has either a file and runs, or a refusal from the start.
  std::vector<std::optional<experiment::ExperimentFile>> files_;
  std::vector<std::string> refusals_;
  std::vector<std::vector<std::size_t>> runs_of_;
  std::vector<SweepRun> runs_;
  RunDigests digests_;
  std::optional<RunStore> store_;
  std::size_t reused_ = 0;
};

}  // namespace

void serve_sweep(const SweepArguments& arguments, runtime::Ranks& ranks) {
  serve_jobs(ranks, [&](const std::string& description) {
    return measurement_text(attempt(description, arguments));
  });
}

ExitStatus sweep(const SweepArguments& arguments, runtime::Ranks* ranks) {
  const SweepGrid grid{arguments};
  std::vector<std::string> names = arguments.run.metrics;
  std::erase_if(names,
                [](const std::string& name) { return name == "cost" || name == kFabricCost; });
  std::vector<Metric> metrics = metrics_named(names);
  require_rereadable(arguments.run.file.source);

  SweepRunner runner{arguments, grid};
  runner.run_missing(ranks);
  const Comparison comparison = runner.compare(std::move(metrics));
  const Json document = comparison_json(comparison);
  keep_and_print(
      [&] {
        if (arguments.run.out) write_comparison(*arguments.run.out, document);
      },
      [&] {
        if (!arguments.run.file.json) return print_comparison(comparison);
        fmt::print("{}", json_text(document));
      });
  if (stop_signal() != 0 && arguments.run.out)
    fmt::print(stderr, "The same command does the runs that are left.\n");
  end_if_stopped();
  // The keys of `overrides` are read only for a plan.
  runner.refuse_misspelt_keys();
  return runner.exit_status();
}

}  // namespace weft::cli
