/// `weft run`.
#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/compared_run.h"
#include "cli/draft.h"
#include "cli/fallbacks.h"
#include "cli/input_files.h"
#include "cli/kept_experiment.h"
#include "cli/repeat.h"
#include "cli/result_folder.h"
#include "cli/stop_signals.h"
#include "cli/summary.h"
#include "core/quantity.h"
#include "experiment/spelling.h"

namespace weft::cli {
namespace {

/// Their paths have no folder yet.
runtime::RunOptions plan_captures(const experiment::FabricPlan& fabric,
                                  const std::vector<std::string>& nodes) {
  runtime::RunOptions options;
  for (const std::string& wanted : nodes) {
    const auto name = std::ranges::find(fabric.names, lower_case(wanted), lower_case);
    if (name == fabric.names.end()) {
      throw InputError(fmt::format("--pcap {}: the fabric has no such node; {}", wanted,
                                   experiment::suggestion(wanted, fabric.names)));
    }
    const auto node = static_cast<NodeId>(name - fabric.names.begin());
    runtime::CapturePlan capture{*name + ".pcapng"};
    for (const LinkPlan& link : fabric.node(node).links) {
      capture.port_names.push_back(fmt::format("{}:{}", *name, fabric.name(link.peer)));
    }
    options.captures[node] = std::move(capture);
  }
  return options;
}

class RunCommand {
 public:
  explicit RunCommand(const RunArguments& arguments)
      : arguments_(arguments),
        metrics_(metrics_named(arguments.metrics)),
        runner_(arguments),
        experiment_(runner_.file().experiment()) {}

  void run_first_seed(const std::vector<std::string>& captured_nodes) {
    if (arguments_.repeat > 1) std::ranges::for_each(input_files(experiment_), require_rereadable);
    if (arguments_.no_fallback) check_later_seeds();
    const experiment::Plan plan = runner_.plan(experiment_);
    runtime::RunOptions options = plan_captures(plan.fabric, captured_nodes);
    if (experiment_.workload.empty()) {
      warn_of_no_workload(arguments_.file.source);
    } else if (plan.jobs.empty()) {
      fmt::print(stderr, "{}\n", why_nothing_is_sent(experiment_));
    }
    runner_.prepare(plan);
    runner_.stop_on_signals();
    if (arguments_.out || !options.captures.empty()) open_draft(options);
    result_ = run_and_compare(runner_, experiment_, plan, arguments_.file.source, options);
    runs_ = {measure(experiment_, plan, result_)};
    document_ = heading(experiment_.seed, runner_);
    if (arguments_.out || arguments_.file.json) add_result(document_, result_);
  }

  /// A seed that a signal cuts short is left out.
  void run_later_seeds(int seeds) {
    if (runner_.was_stopped()) return;
    print_first_seed();
    experiment::Experiment experiment = experiment_;
    while (std::ssize(runs_) < seeds && stop_signal() == 0) {
      const auto label = fmt::format("{}, seed {}", arguments_.file.source, ++experiment.seed);
      const experiment::Plan plan = runner_.plan(experiment);
      const experiment::Result result = run_and_compare(runner_, experiment, plan, label);
      if (!runner_.was_stopped()) runs_.push_back(measure(experiment, plan, result));
    }
    if (metrics_.empty()) metrics_ = usual_metrics(runs_);
    document_["repeat"] = repeat_json(runs_, metrics_);
    if (std::ssize(runs_) == seeds) return;
    late_findings_ = {interruption_after(runs_.size(), seeds, "seeds")};
    mark_partial(document_, late_findings_.front());
  }

  ExitStatus finish() {
    keep_and_print([this] { publish(); }, [this] { print(); });
    if (arguments_.out && !arguments_.file.json) {
      fmt::print("\nThe report is {}\n",
                 (std::filesystem::path{*arguments_.out} / "report.html").string());
    }
    end_if_stopped();
    return result_.succeeded ? exit_status_of(runs_, arguments_) : kUnfinished;
  }

 private:
  /// A random placement may leave only some seeds without a tree.
  void check_later_seeds() {
    experiment::Experiment experiment = experiment_;
    for (int seed = 1; seed < arguments_.repeat; ++seed) {
      ++experiment.seed;
      runner_.plan(experiment);
    }
  }

  [[nodiscard]] std::string rerun_command() const {
    std::string command = "weft run experiment.yaml";
    if (arguments_.repeat) command += fmt::format(" --repeat {}", *arguments_.repeat);
    for (const Metric& metric : metrics_) command += " --metric " + metric.name;
    return command;
  }

  void open_draft(runtime::RunOptions& options) {
    if (arguments_.out) {
      refuse_to_replace_inputs(*arguments_.out, experiment_);
      refuse_to_replace_source(*arguments_.out, arguments_.file.source);
    } else if (holds_a_result(".")) {
      throw InputError(
          "--pcap would put a capture beside the result.json of another run; add -o DIR");
    }
    Draft& draft = draft_.emplace(arguments_.out.value_or("."));
    if (arguments_.out) keep_experiment(draft.path(), experiment_, rerun_command());
    draft.mark_start();
    for (auto& [node, capture] : options.captures) {
      capture.path = absolute(draft.path() / capture.path);
    }
  }

  void publish() {
    if (!draft_) return;
    if (!arguments_.out) return draft_->publish();
    write_result_files(draft_->path(), document_, experiment_, &result_, arguments_.file.source);
    draft_->publish(files_of_a_result(*arguments_.out));
  }

  void print_first_seed() {
    if (arguments_.file.json || std::exchange(has_printed_first_seed_, true)) return;
    print_summary(result_);
    fmt::print("{} us of fabric time took {:.2f} s on {}\n", in_microseconds(result_.simulated),
               runner_.wall_time().count(), runner_.runtime());
    if (result_.lateness)
      fmt::print("It ran up to {} us late\n", in_microseconds(result_.lateness->most));
    if (result_.rxe) fmt::print("{}\n", rxe_note(result_));
    print_findings(result_.findings);
    std::fflush(stdout);
  }

  void print() {
    if (arguments_.file.json) return fmt::print("{}", json_text(document_));
    print_first_seed();
    if (document_.contains("repeat")) print_repeat(runs_, metrics_);
    print_findings(late_findings_);
  }

  const RunArguments& arguments_;
  std::vector<Metric> metrics_;
  Runner runner_;
  const experiment::Experiment& experiment_;
  std::optional<Draft> draft_;
  /// Of the first seed.
  experiment::Result result_;
  std::vector<Measurement> runs_;
  std::vector<experiment::Finding> late_findings_;
  Json document_;
  bool has_printed_first_seed_ = false;
};

}  // namespace

ExitStatus run(const RunArguments& arguments, const std::vector<std::string>& captured_nodes) {
  RunCommand command{arguments};
  command.run_first_seed(captured_nodes);
  if (arguments.repeat) command.run_later_seeds(*arguments.repeat);
  return command.finish();
}

}  // namespace weft::cli
