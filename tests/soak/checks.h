/// Runs an experiment under the taps, and judges what it left behind.
#pragma once

#include "experiment/experiment_file.h"
#include "experiment/result.h"
#include "tests/soak/tap.h"

namespace weft::soak {

/// Its parts refer to each other, so it stays where it was made.
struct Trial {
  /// Throws an `InputError` if Weft refuses the experiment.
  explicit Trial(const std::string& yaml, const Sabotage& sabotage = {});
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  [[nodiscard]] bool has_finding(std::string_view kind) const {
    return std::ranges::count(result.findings, kind, &experiment::Finding::kind) > 0;
  }

  experiment::Experiment experiment;
  experiment::Plan plan;
  Verdict verdict;
  Observation seen;
  experiment::Result result;
};

/// Each adds to the verdict.
void check_books(Trial& trial);
void check_losslessness(Trial& trial);
void check_times(Trial& trial);
void check_work(Trial& trial);

/// These run the experiment again.
void check_resolved(Trial& trial);
void check_threads(Trial& trial);
/// Takes the data out of the trial's outcome, so it goes last.
void check_without_payload(Trial& trial);

/// All that need no second run.
void check_outcome(Trial& trial);

}  // namespace weft::soak
