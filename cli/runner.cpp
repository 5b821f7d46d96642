#include "cli/runner.h"

#include <fmt/core.h>
#include <unistd.h>

#include "experiment/simulated_fabric.h"

namespace weft::cli {
namespace {

using Clock = std::chrono::steady_clock;

/// The payload that hosts will have received when the workload is done.
double bytes_due(const experiment::Plan& plan) {
  double total = 0;
  for (const experiment::Job& job : plan.jobs) {
    if (const auto* flow = std::get_if<experiment::FlowJob>(&job)) {
      total += static_cast<double>(flow->size.count());
      continue;
    }
    const auto& collective = std::get<experiment::CollectiveJob>(job);
    const auto ranks = static_cast<double>(collective.ranks.size());
    const bool ring = collective.algorithm == experiment::Algorithm::kRing;
    total += static_cast<double>(collective.size.count()) * (ring ? 2 * (ranks - 1) : ranks);
  }
  return total;
}

/// Silent for a short run. Then a terminal gets one line that changes, and a log a line now and
/// then.
class ProgressLine {
 public:
  ProgressLine(std::string label, double bytes) : label_(std::move(label)), bytes_(bytes) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() {
    if (drawn_) std::fputs(kEraseLine, stderr);
  }

  void show(runtime::Progress progress) {
    if (Clock::now() < due_) return;
    const double percent =
        100 * static_cast<double>(progress.delivered.count()) / std::max(bytes_, 1.0);
    drawn_ = isatty(STDERR_FILENO) != 0;
    fmt::print(stderr, "{}{}: {:.0f}% delivered at {:.3f} ms of fabric time{}",
               drawn_ ? kEraseLine : "", label_, percent, in_nanoseconds(progress.now) / 1e6,
               drawn_ ? "" : "\n");
    if (!drawn_) due_ = Clock::now() + std::chrono::seconds{5};
  }

 private:
  static constexpr const char* kEraseLine = "\r\x1b[K";

  std::string label_;
  double bytes_;
  Clock::time_point due_ = Clock::now() + std::chrono::seconds{2};
  bool drawn_ = false;
};

}  // namespace

void Runner::prepare(const experiment::Plan& plan) {
  if (runtime_ == "netns" && !fabric_) fabric_.emplace(plan.fabric);
}

experiment::Result Runner::run(const experiment::Plan& plan, const std::string& label,
                               runtime::RunOptions options) {
  prepare(plan);
  ProgressLine line{label, bytes_due(plan)};
  options.on_progress = [&](runtime::Progress progress) { line.show(progress); };
  const auto start = Clock::now();
  const runtime::Outcome outcome =
      fabric_ ? fabric_->run(plan.fabric, options) : simulate(plan.fabric, options);
  wall_time_ += Clock::now() - start;
  return collect(plan, outcome);
}

}  // namespace weft::cli
