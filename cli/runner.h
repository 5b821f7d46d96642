/// Runs plans on the runtime that `--on` names, and shows their progress.
#pragma once

#include <chrono>

#include "containers/netns_fabric.h"
#include "experiment/result.h"

namespace weft::cli {

class Runner {
 public:
  explicit Runner(std::string runtime) : runtime_(std::move(runtime)) {}

  /// Makes the fabric, if the runtime has one to make. Later plans must have the same wiring.
  void prepare(const experiment::Plan& plan);
  /// `label` opens each line of progress.
  experiment::Result run(const experiment::Plan& plan, const std::string& label,
                         runtime::RunOptions options = {});

  [[nodiscard]] const std::string& runtime() const { return runtime_; }
  /// Of all runs so far. Planning, making the fabric and checking the data are left out.
  [[nodiscard]] std::chrono::duration<double> wall_time() const { return wall_time_; }

 private:
  std::string runtime_;
  std::optional<containers::NetnsFabric> fabric_;
  std::chrono::duration<double> wall_time_{};
};

}  // namespace weft::cli
