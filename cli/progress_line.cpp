#include "cli/progress_line.h"

#include <fmt/core.h>
#include <unistd.h>

namespace weft::cli {
namespace {

constexpr const char* kEraseLine = "\r\x1b[K";

/// What a workload amounts to: the payload that hosts will have received, or, if flows have a
/// duration, the time at which the last stops.
runtime::Progress work_due(const experiment::Plan& plan) {
  double total = 0;
  Time stop;
  for (const experiment::Job& job : plan.jobs) {
    if (const auto* flow = std::get_if<experiment::FlowJob>(&job)) {
      total += static_cast<double>(flow->size.count());
      if (flow->duration) stop = std::max(stop, flow->start + *flow->duration);
      continue;
    }
    if (const auto* transfer = std::get_if<experiment::TransferJob>(&job)) {
      total += static_cast<double>(transfer->shape.size.count() * transfer->shape.count);
      continue;
    }
    if (const auto* collective = std::get_if<experiment::CollectiveJob>(&job)) {
      total += static_cast<double>(collective->size.count() * collective->tensors_delivered);
    }
  }
  return {stop, Bytes{static_cast<std::int64_t>(std::clamp(total, 1.0, 9e18))}};
}

std::string time_left_text(double seconds) {
  if (seconds < 100) return fmt::format("{:.0f} s", std::max(seconds, 1.0));
  return seconds < 6000 ? fmt::format("{:.0f} min", seconds / 60)
                        : fmt::format("{:.1f} h", seconds / 3600);
}

}  // namespace

ProgressLine::ProgressLine(std::string label, const experiment::Plan& plan)
    : label_(std::move(label)), work_(work_due(plan)) {
  if (label_.empty() || plan.memory < gibibytes(1)) return;
  fmt::print(stderr, "{}: needs about {:.1f} GiB of memory\n", label_,
             static_cast<double>(plan.memory / mebibytes(1)) / 1024);
}

ProgressLine::~ProgressLine() {
  if (drawn_) std::fputs(kEraseLine, stderr);
}

double ProgressLine::share_done(runtime::Progress progress) const {
  const auto share = [](auto part, auto whole) {
    return std::min(1.0, static_cast<double>(part.count()) / static_cast<double>(whole.count()));
  };
  return work_.now > Time{} ? share(progress.now, work_.now)
                            : share(progress.delivered, work_.delivered);
}

void ProgressLine::show(runtime::Progress progress) {
  const Mark now{Clock::now(), share_done(progress)};
  if (!first_ && now.done > 0) first_ = now;
  if (label_.empty() || now.at < due_) return;
  std::string left;
  if (first_ && now.done > first_->done && now.done < 1) {
    const std::chrono::duration<double> spent = now.at - first_->at;
    left = fmt::format(", about {} left",
                       time_left_text(spent.count() * (1 - now.done) / (now.done - first_->done)));
  }
  drawn_ = isatty(STDERR_FILENO) != 0;
  fmt::print(stderr, "{}{}: {:.0f}% done at {:.3f} ms of fabric time{}{}", drawn_ ? kEraseLine : "",
             label_, 100 * now.done, in_nanoseconds(progress.now) / 1e6, left, drawn_ ? "" : "\n");
  if (!drawn_) due_ = now.at + std::chrono::seconds{5};
}

}  // namespace weft::cli
