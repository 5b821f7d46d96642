/// Opens a command's experiment, runs its plans on the runtime that `--on` names, and shows their
/// progress.
#pragma once

#include <chrono>

#include "cli/commands.h"
#include "cli/standing_runs.h"
#include "containers/netns_fabric.h"
#include "containers/temporary_fabric.h"
#include "experiment/experiment_file.h"

namespace weft::cli {

class Runner {
 public:
  /// Keeps `arguments` by reference.
  explicit Runner(const RunArguments& arguments);
  /// For a file that is open already, on any runtime but a standing fabric.
  Runner(const RunArguments& arguments, experiment::ExperimentFile file)
      : arguments_(arguments), file_(std::move(file)) {}

  [[nodiscard]] const experiment::ExperimentFile& file() const { return *file_; }
  /// `experiment` is the file's, perhaps with another workload. Under `--no-fallback` it refuses a
  /// plan that holds one.
  experiment::Plan plan(const experiment::Experiment& experiment);
  /// Makes the fabric, if the runtime has one to make.
  void prepare(const experiment::Plan& plan);
  /// From now on a stop signal ends a run early, with a partial result.
  void stop_on_signals();
  /// Runs the latest plan. `label` opens each line of progress; without one there are none.
  experiment::Result run(const experiment::Plan& plan, const std::string& label,
                         runtime::RunOptions options = {});

  [[nodiscard]] const std::string& runtime() const { return arguments_.runtime; }
  /// Whether any run so far was ended early.
  [[nodiscard]] bool was_stopped() const { return was_stopped_; }
  /// Of all runs so far. Planning, making the fabric and checking the data are left out.
  [[nodiscard]] std::chrono::duration<double> wall_time() const { return wall_time_; }

 private:
  const RunArguments& arguments_;
  std::optional<experiment::ExperimentFile> file_;
  std::optional<containers::NetnsFabric> namespaces_;
  std::optional<containers::TemporaryFabric> temporary_;
  std::optional<StandingRuns> standing_;
  std::chrono::duration<double> wall_time_{};
  bool heeds_signals_ = false;
  bool was_stopped_ = false;
};

void warn_of_no_workload(const std::string& source);
/// For an experiment whose plan has no job.
std::string why_nothing_is_sent(const experiment::Experiment& experiment);

}  // namespace weft::cli
