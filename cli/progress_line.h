/// Tells on standard error how far a run has come, and how long it will still take.
#pragma once

#include <chrono>

#include "experiment/plan.h"

namespace weft::cli {

/// Silent for a short run. Then a terminal gets one line that changes, and a log a line now and
/// then.
class ProgressLine {
 public:
  /// Without a label it stays silent.
  ProgressLine(std::string label, const experiment::Plan& plan);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void show(runtime::Progress progress);

 private:
  using Clock = std::chrono::steady_clock;
  struct Mark {
    Clock::time_point at;
    double done = 0;
  };

  [[nodiscard]] double share_done(runtime::Progress progress) const;

  std::string label_;
  runtime::Progress work_;
  Clock::time_point due_ = Clock::now() + std::chrono::seconds{2};
  /// Building the nodes and filling the links are over by the first, so the pace is taken from it.
  std::optional<Mark> first_;
  bool drawn_ = false;
};

}  // namespace weft::cli
