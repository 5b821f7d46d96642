/// One run of a sweep, in a process of its own.
#pragma once

#include "cli/sweep_grid.h"
#include "cli/sweep_store.h"
#include "experiment/experiment_file.h"

namespace weft::cli {

inline constexpr const char* kMemoryAdvice = "try a lower -j, or --set payload=none";

/// Combinations that resolve to the same experiment share one.
struct SweepRun {
  std::size_t combination = 0;
  std::int64_t seed = 0;
  std::string digest;
  Measurement measurement;

  /// `file` is its combination's.
  [[nodiscard]] experiment::Experiment experiment_in(const experiment::ExperimentFile& file) const {
    experiment::Experiment experiment = file.experiment();
    experiment.seed = seed;
    return experiment;
  }
  /// For another rank.
  [[nodiscard]] std::string description() const;
};

/// Runs it, and files it if the sweep has a folder. A failure is part of the measurement.
Measurement attempt(const SweepRun& run, const SweepArguments& arguments, const SweepGrid& grid,
                    const experiment::ExperimentFile& file, const RunDigests& digests);
/// The same on a rank that has read no file yet.
Measurement attempt(const std::string& description, const SweepArguments& arguments);

}  // namespace weft::cli
