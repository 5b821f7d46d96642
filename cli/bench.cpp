/// `weft bench`: one run for each size and algorithm, each on an idle fabric.
#include <fmt/format.h>

#include "cli/bench_figures.h"
#include "cli/bench_json.h"
#include "cli/bench_line_rate.h"
#include "cli/bench_repeat.h"
#include "cli/bench_settings.h"
#include "cli/bench_table.h"
#include "cli/csv.h"
#include "cli/draft.h"
#include "cli/fallbacks.h"
#include "cli/kept_experiment.h"
#include "cli/result_folder.h"
#include "cli/stop_signals.h"
#include "cli/summary.h"
#include "core/quantity.h"
#include "runtime/whole_file.h"

namespace weft::cli {
namespace {

class Bench {
 public:
  explicit Bench(const BenchArguments& arguments)
      : arguments_(arguments),
        sweep_(arguments),
        runner_(arguments.run),
        experiment_(runner_.file().experiment()) {
    if (!experiment_.workload.empty())
      fmt::print(stderr, "The sweep takes the place of the file's workload.\n");
    if (!arguments.check) experiment_.payload = PayloadMode::kNone;
    experiment_.workload.clear();
    const topologies::Graph graph =
        runner_.file().located([&] { return topologies::build(experiment_.topology); });
    sweep_.fit_to(graph);
    lines_.emplace(graph);
  }

  /// The largest runs show bad settings and a lack of memory before any time is spent.
  void prepare() {
    const std::span sizes{sweep_.sizes};
    for (const Bytes size : arguments_.run.no_fallback ? sizes : sizes.last(1)) {
      for (const experiment::Algorithm algorithm : sweep_.algorithms)
        runner_.plan(experiment_of(algorithm, size, 0));
    }
    runner_.prepare(runner_.plan(experiment_of(sweep_.algorithms.back(), sizes.back(), 0)));
    runner_.stop_on_signals();
    if (!arguments_.run.out) return;
    refuse_to_replace_inputs(*arguments_.run.out, runner_.file().experiment());
    refuse_to_replace_source(*arguments_.run.out, arguments_.run.file.source);
    Draft& draft = draft_.emplace(*arguments_.run.out);
    keep_experiment(draft.path(), experiment_, rerun_command(arguments_, sweep_));
    draft.mark_start();
  }

  void run_first_seed() {
    if (prints()) print_bench_heading(experiment_, arguments_, sweep_);
    Race race;
    for (const Bytes size : sweep_.sizes) {
      BenchRow& row = rows_.emplace_back();
      for (const experiment::Algorithm algorithm : sweep_.algorithms) {
        BenchPoint& point = row.emplace_back(BenchPoint{size, algorithm});
        stop_signal() == 0 ? run_next_seed(point) : leave_out(point);
      }
      if (prints()) {
        if (const auto crossover = race.add(row)) print_comment(words_for(*crossover));
        print_bench_row(sweep_, row);
      }
      if (stop_signal() != 0) break;
    }
    describe_first_seed();
    const std::size_t done = rows_.size() - (was_interrupted(rows_.back()) ? 1 : 0);
    if (done < sweep_.sizes.size()) note_interruption(done, sweep_.sizes.size(), "sizes");
  }

  void run_later_seeds(std::size_t seeds) {
    if (document_["partial"]) return;
    std::size_t done = 1;
    while (done < seeds && run_whole_seed()) ++done;
    for (BenchRow& row : rows_) {
      for (BenchPoint& point : row) {
        point.runs.resize(done);
        point.collectives.resize(done);
      }
    }
    document_["repeat"] = bench_repeat_json(rows_);
    if (done < seeds) note_interruption(done, seeds, "seeds");
  }

  ExitStatus finish() {
    keep_and_print([this] { publish(); }, [this] { print_rest(); });
    end_if_stopped();
    std::vector<Measurement> runs;
    for (const BenchRow& row : rows_) {
      for (const BenchPoint& point : row) runs.push_back(worst_of(point.runs));
    }
    return exit_status_of(runs, arguments_.run);
  }

 private:
  [[nodiscard]] bool prints() const { return !arguments_.run.file.json; }

  [[nodiscard]] experiment::Experiment experiment_of(experiment::Algorithm algorithm, Bytes size,
                                                     std::int64_t later_seeds) const {
    experiment::Experiment experiment = experiment_;
    experiment.seed += later_seeds;
    experiment.workload = {sweep_.item(algorithm, size)};
    return experiment;
  }

  void run_next_seed(BenchPoint& point) {
    const auto experiment = experiment_of(point.algorithm, point.size, std::ssize(point.runs));
    std::string label = fmt::format("{} {}", name_of(point.algorithm), to_text(point.size));
    if (!point.runs.empty()) label += fmt::format(", seed {}", experiment.seed);
    const experiment::Plan plan = runner_.plan(experiment);
    experiment::Result result = runner_.run(plan, label);
    point.runs.push_back(measure(experiment, plan, result));
    point.collectives.push_back(result.collectives.front());
    point.collectives.back().waiting.ranks = std::vector<experiment::RankTimes>{};
    if (point.runs.size() > 1) return;
    point.line_bytes = lines_->sent_in(result);
    result.ports = std::vector<experiment::PortResult>{};  // A large fabric's would add up.
    point.first = std::move(result);
  }

  void leave_out(BenchPoint& point) const {
    point.runs = {{experiment_.seed, RunStatus::kNotRun, "it was interrupted"}};
    point.collectives = {{.operation = sweep_.operation,
                          .requested = point.algorithm,
                          .algorithm = point.algorithm,
                          .reduction = sweep_.reduction,
                          .ranks = sweep_.ranks,
                          .size = point.size,
                          .started = false}};
    point.first = {.collectives = point.collectives, .succeeded = false, .is_partial = true};
  }

  /// False if a signal cut it short.
  bool run_whole_seed() {
    for (BenchRow& row : rows_) {
      for (BenchPoint& point : row) {
        if (stop_signal() != 0) return false;
        run_next_seed(point);
      }
    }
    return !runner_.was_stopped();
  }

  void note_interruption(std::size_t done, std::size_t all, std::string_view what) {
    all_.findings.insert(all_.findings.begin(), interruption_after(done, all, what));
    mark_partial(document_, all_.findings.front());
  }

  void describe_first_seed() {
    all_ = sum_of(rows_);
    document_ = heading(experiment_.seed, runner_);
    add_clock(document_, all_);
    document_["sweep"] = flags_of(arguments_, sweep_);
    document_["settings"] = settings_behind_speedup(experiment_, arguments_.run.file);
    add_bench_lists(document_, rows_, all_);
    document_["line_rate_GBps"] = or_null(lines_->rate());
    const Json& explanations = document_["above_line_rate"] = lines_->explanations(rows_);
    if (!prints()) return;
    for (const Json& one : explanations) {
      fmt::print("#\n");
      print_comment(one["message"].get<std::string>());
    }
  }

  void publish() {
    using runtime::write_file;
    if (!draft_) return;
    const std::filesystem::path folder = draft_->path();
    write_result_files(folder, document_, experiment_, nullptr, arguments_.run.file.source);
    write_file(folder / "bench.csv", csv_text(observations_of(sweep_, rows_)));
    write_file(folder / "time.svg", time_figure(sweep_, rows_));
    if (sweep_.operation != experiment::Operation::kBarrier)
      write_file(folder / "busbw.svg", busbw_figure(sweep_, rows_, lines_->rate()));
    draft_->publish(files_of_a_result(*arguments_.run.out));
  }

  void print_rest() const {
    if (!prints()) return fmt::print("{}", json_text(document_));
    if (document_.contains("repeat")) print_bench_repeat(rows_);
    if (all_.rxe) fmt::print("# {}\n", rxe_note(all_));
    print_findings(all_.findings);
  }

  const BenchArguments& arguments_;
  Sweep sweep_;
  Runner runner_;
  /// Without a workload.
  experiment::Experiment experiment_;
  std::optional<RankLines> lines_;
  std::optional<Draft> draft_;
  std::vector<BenchRow> rows_;
  experiment::Result all_;
  Json document_;
};

}  // namespace

ExitStatus bench(const BenchArguments& arguments) {
  Bench bench{arguments};
  bench.prepare();
  bench.run_first_seed();
  if (arguments.run.repeat) bench.run_later_seeds(*arguments.run.repeat);
  return bench.finish();
}

}  // namespace weft::cli
