#include "cli/sweep_run.h"

#include <fmt/core.h>

#include "cli/compared_run.h"
#include "cli/fabric_survey.h"
#include "cli/kept_experiment.h"
#include "cli/result_folder.h"
#include "runtime/codec.h"

namespace weft::cli {
namespace {

Measurement simulate_and_file(const SweepRun& run, const RunArguments& arguments,
                              const experiment::ExperimentFile& file, const RunDigests& digests) {
  const experiment::Experiment experiment = run.experiment_in(file);
  Runner runner{arguments, file};
  const experiment::Plan plan = runner.plan(experiment);
  if (!digests.inputs_unchanged(experiment))
    throw EmulatorError("a file of the workload changed during the sweep; run it again");
  const experiment::Result result = run_and_compare(runner, experiment, plan, "");
  Measurement measurement = measure(experiment, plan, result);
  measurement.values[kFabricCost] = survey_of(runner.file()).cost_usd;
  if (!arguments.out) return measurement;
  RunStore::put(*arguments.out, run.digest, measurement, [&](const std::filesystem::path& folder) {
    Json document = heading(run.seed, runner);
    add_result(document, result);
    keep_experiment(folder, experiment, "weft run experiment.yaml", kLargestKeptInputOfSweep);
    write_result_files(folder, document, experiment, &result, arguments.file.source);
  });
  return measurement;
}

}  // namespace

std::string SweepRun::description() const {
  return runtime::encode(combination, seed, digest).body;
}

Measurement attempt(const SweepRun& run, const SweepArguments& arguments, const SweepGrid& grid,
                    const experiment::ExperimentFile& file, const RunDigests& digests) {
  try {
    return simulate_and_file(run, arguments.run, file, digests);
  } catch (const InputError& error) {
    return {run.seed, RunStatus::kSkipped, grid.retold(run.combination, error.what())};
  } catch (const std::bad_alloc&) {
    return {run.seed, RunStatus::kFailed, fmt::format("out of memory; {}", kMemoryAdvice)};
  } catch (const std::exception& error) {
    return {run.seed, RunStatus::kFailed, error.what()};
  }
}

Measurement attempt(const std::string& description, const SweepArguments& arguments) {
  SweepRun run;
  runtime::decode({description}, run.combination, run.seed, run.digest);
  std::string reason = "it sees other files, or another build of weft";
  try {
    const SweepGrid grid{arguments};
    const auto file = experiment::ExperimentFile::open(arguments.run.file.source,
                                                       grid.assignments(run.combination));
    RunDigests digests;
    if (digests.of(run.experiment_in(file)) == run.digest) {
      return attempt(run, arguments, grid, file, digests);
    }
  } catch (const std::exception& error) {
    reason = error.what();
  }
  return {run.seed, RunStatus::kFailed,
          fmt::format("another rank cannot run it: {}; all ranks need the same files, unchanged",
                      reason)};
}

}  // namespace weft::cli
