#include "cli/runner.h"

#include <fmt/core.h>
#include <sched.h>

#include "cli/fallbacks.h"
#include "cli/progress_line.h"
#include "cli/stop_signals.h"
#include "containers/fabrics.h"
#include "containers/verbs_workers.h"
#include "experiment/planner.h"
#include "experiment/simulated_fabric.h"

namespace weft::cli {

Runner::Runner(const RunArguments& arguments) : arguments_(arguments) {
  if (cpu_set_t cores; sched_getaffinity(0, sizeof cores, &cores) == 0 &&
                       std::cmp_less(CPU_COUNT(&cores), arguments.threads)) {
    fmt::print(stderr,
               "{} threads have only {} of the cores, so some will wait. Under mpirun, give each "
               "rank more with --bind-to none or --map-by slot:PE={}.\n",
               arguments.threads, CPU_COUNT(&cores), arguments.threads);
  }
  if (runtime() == "standing") {
    standing_.emplace(containers::connect_to_fabric(arguments.name), arguments.slowdown);
  }
  file_.emplace(
      experiment::ExperimentFile::open(arguments.file.source, arguments.file.assignments,
                                       standing_ ? standing_->document() : experiment::Document{}));
  if (!standing_) return;
  file_->located([&] { standing_->check_topology(file_->experiment()); });
  standing_->check_assignments(arguments.file.assignments);
}

experiment::Plan Runner::plan(const experiment::Experiment& experiment) {
  const experiment::LiveState* live = standing_ ? &standing_->refresh() : nullptr;
  const runtime::Ranks* const ranks = arguments_.ranks;
  const double share = ranks != nullptr ? 1.0 * ranks->count_here() / ranks->count() : 1;
  experiment::Plan plan = file_->located([&] { return make_plan(experiment, live, share); });
  if (arguments_.no_fallback) {
    if (const auto refusal = refusal_of_fallback(plan)) throw InputError(*refusal);
  }
  const bool uses_rxe = runtime() != "sim" && !containers::active_rxe_hosts(plan.fabric).empty();
  if (arguments_.slowdown && runtime() != "standing" && !uses_rxe) {
    throw InputError(
        "--slowdown is for a standing fabric, or for rxe hosts; add --on standing, or leave it "
        "out");
  }
  if (!uses_rxe || experiment.payload == PayloadMode::kReal) return plan;
  // A kernel moves bytes, not lengths.
  experiment::Experiment real = experiment;
  real.payload = PayloadMode::kReal;
  return file_->located([&] { return make_plan(real, live); });
}

void Runner::prepare(const experiment::Plan& plan) {
  if (runtime() == "sim" || standing_ || namespaces_) return;
  const std::size_t rxe_hosts = plan.fabric.rxe_hosts().size();
  if (runtime() == "netns" && rxe_hosts == 0) {
    namespaces_.emplace(plan.fabric);
    return;
  }
  // The run brings its faults along, so the fabric must not start with them too.
  experiment::Experiment fabric = file_->experiment();
  fabric.workload.clear();
  fabric.faults.clear();
  if (rxe_hosts > 0) fmt::print(stderr, "Starting soft-RoCE on {} of the hosts.\n", rxe_hosts);
  standing_.emplace(temporary_.emplace(resolved_yaml(fabric), runtime() == "docker").connect(),
                    arguments_.slowdown);
}

void Runner::stop_on_signals() {
  note_stop_signals();
  heeds_signals_ = true;
}

experiment::Result Runner::run(const experiment::Plan& plan, const std::string& label,
                               runtime::RunOptions options) {
  prepare(plan);
  ProgressLine line{label, plan};
  options.on_progress = [&](runtime::Progress progress) { line.show(progress); };
  if (heeds_signals_) options.should_stop = [] { return stop_signal() != 0; };
  using Clock = std::chrono::steady_clock;
  const auto start = Clock::now();
  runtime::Outcome outcome;
  if (standing_) {
    outcome = standing_->run(plan.fabric, file_->text(), options);
  } else {
    outcome = namespaces_ ? namespaces_->run(plan.fabric, options)
                          : simulate(plan.fabric, options, {arguments_.threads, arguments_.ranks});
  }
  wall_time_ += Clock::now() - start;
  was_stopped_ = was_stopped_ || outcome.is_partial;
  if (outcome.is_partial)
    fmt::print(stderr, "\nKeeping what has finished. Another Ctrl-C would discard it.\n");
  experiment::Result result = collect(plan, outcome);
  if (standing_) standing_->add_findings(result);
  if (runtime() == "sim" && !containers::active_rxe_hosts(plan.fabric).empty()) {
    result.findings.push_back(
        {"rxe-simulated",
         "A simulation has no kernel, so the built-in NIC stood in for the rxe "
         "hosts. Use --on netns or --on docker for soft-RoCE."});
  }
  return result;
}

std::string why_nothing_is_sent(const experiment::Experiment& experiment) {
  if (experiment.workload.empty()) return "The experiment has no workload, so nothing is sent.";
  // Every other kind of item has a job, or is refused.
  return fmt::format(
      "With seed {} no Poisson flow arrived, so nothing is sent. Raise `duration` or `load`.",
      experiment.seed);
}

void warn_of_no_workload(const std::string& source) {
  fmt::print(stderr,
             "{} has no workload, so nothing will be sent. Add one like this:\n"
             "  --set 'workload=[{{kind: permutation, size: 2MB}}]'\n",
             source);
}

}  // namespace weft::cli
