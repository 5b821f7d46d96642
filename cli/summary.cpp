#include "cli/summary.h"

#include <fmt/core.h>

#include "cli/flow_statistics.h"
#include "cli/table.h"
#include "core/quantity.h"

namespace weft::cli {
namespace {

constexpr std::size_t kMostRows = 16;

/// The first row is the heading. The first column is text, and the others align as numbers.
void print_table(const std::vector<Cells>& rows) {
  for (const std::string& line : table_lines(rows, 1)) fmt::print("{}\n", line);
}

void print_rows_left_out(std::size_t rows) {
  if (rows > kMostRows) fmt::print("... and {} more, in --json and -o\n", rows - kMostRows);
}

/// Over the flows that finished.
void print_flow_statistics(std::span<const experiment::FlowResult> flows) {
  std::vector<Time> times;
  double sum = 0;
  double squares = 0;
  for (const auto& flow : flows) {
    if (!flow.completion_time) continue;
    times.push_back(*flow.completion_time);
    const double rate = flow.goodput_gbps().value_or(0);
    sum += rate;
    squares += rate * rate;
  }
  if (times.size() < 2) return;
  std::ranges::sort(times);
  const Time median = (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
  fmt::print(
      "{} of {} flows finished, in {} to {} us (median {}); Jain index of their rates {:.3f}\n",
      times.size(), flows.size(), in_microseconds(times.front()), in_microseconds(times.back()),
      in_microseconds(median),
      squares == 0 ? 1 : sum * sum / (squares * static_cast<double>(times.size())));
}

void print_slowdowns(std::span<const experiment::FlowResult> flows) {
  const std::vector<double> sorted = sorted_slowdowns(flows);
  if (sorted.size() < 2) return;
  fmt::print("Slowdown over the computed ideal: median {:.2f}, ",
             interpolated_percentile(sorted, 50));
  if (sorted.size() >= 100) fmt::print("p99 {:.2f}, ", interpolated_percentile(sorted, 99));
  fmt::print("worst {:.2f}\n", sorted.back());
}

void print_flows(std::span<const experiment::FlowResult> flows) {
  std::vector<Cells> rows{{"flow", "size", "start (us)", "time (us)", "Gb/s", "resent"}};
  for (const auto& flow : flows.first(std::min(flows.size(), kMostRows))) {
    std::string name = flow.from + " -> " + flow.to;
    if (flow.service != roce::Service::kRc) name += fmt::format(" {}", name_of(flow.service));
    if (flow.verb != roce::Verb::kWrite) name += fmt::format(" {}", name_of(flow.verb));
    rows.push_back({name, to_text(flow.size), in_microseconds(start_of(flow)),
                    in_microseconds(flow.completion_time), decimal(flow.goodput_gbps()),
                    std::to_string(flow.retransmitted_packets)});
  }
  print_table(rows);
  print_rows_left_out(flows.size());
  print_flow_statistics(flows);
  print_slowdowns(flows);
  fmt::print("\n");
}

void print_collectives(std::span<const experiment::CollectiveResult> collectives) {
  std::vector<Cells> rows{{"collective", "ranks", "size", "type", "op", "time (us)", "algbw (GB/s)",
                           "busbw (GB/s)", "wrong"}};
  for (const auto& one : collectives.first(std::min(collectives.size(), kMostRows))) {
    rows.push_back({fmt::format("{} {}{}", name_of(one.algorithm), spelt_out(one.operation),
                                one.fallback ? " (fallback)" : ""),
                    std::to_string(one.ranks), to_text(one.size),
                    std::string{name_of(one.reduction.type)}, std::string{one.op()},
                    in_microseconds(one.time), decimal(one.algbw()), decimal(one.busbw()),
                    count_or_dash(one.wrong)});
  }
  print_table(rows);
  print_rows_left_out(collectives.size());
  for (const auto& one : collectives.first(std::min(collectives.size(), kMostRows))) {
    if (!one.choice) continue;
    fmt::print("For the {}{}, auto chose {}.\n", spelt_out(one.operation),
               one.size > Bytes{} ? " of " + to_text(one.size) : "", *one.choice);
  }
  fmt::print("\n");
}

std::string in_milliseconds(double nanoseconds) { return fmt::format("{:.3f}", nanoseconds / 1e6); }

void print_step_parts(const experiment::StepParts& parts, double step) {
  std::vector<Cells> rows{{"part of a step", "time (ms)", "share"}};
  const auto add = [&](std::string name, double time) {
    rows.push_back({std::move(name), in_milliseconds(time),
                    step > 0 ? fmt::format("{:.1f}%", 100 * time / step) : "-"});
  };
  add("compute", parts.compute_ns);
  add("exposed communication", parts.all_exposed_ns());
  if (parts.bubble_ns > 0) add("pipeline bubble", parts.bubble_ns);
  if (parts.waiting_ns > 0) add("waiting for other ranks", parts.waiting_ns);
  if (parts.cpu_ns > 0) add("waiting for the CPU", parts.cpu_ns);
  print_table(rows);
}

void print_communication(const experiment::TrainingResult& job) {
  std::vector<Cells> rows{{job.parts ? "communication" : "planned communication", "algorithm",
                           "count", "MB in all", "exposed (ms)"}};
  for (const experiment::CommunicationResult& one : job.communication) {
    const std::string traffic =
        one.traffic == experiment::Traffic::kOther ? "" : fmt::format("{} ", name_of(one.traffic));
    rows.push_back({traffic + std::string{one.operation ? spelt_out(*one.operation) : "send"},
                    fmt::format("{}{}", one.algorithm ? name_of(*one.algorithm) : "-",
                                one.fallback ? " (fallback)" : ""),
                    std::to_string(one.count), decimal(static_cast<double>(one.size.count()) / 1e6),
                    job.parts ? in_milliseconds(one.exposed_ns) : "-"});
  }
  if (rows.size() > 1) print_table(rows);
}

void print_training(const experiment::TrainingResult& job) {
  fmt::print("{}, on {} rank{}: ", job.name, job.ranks, job.ranks == 1 ? "" : "s");
  if (job.parts) {
    fmt::print("a step takes {} ms{}\n", in_milliseconds(*job.step_ns()),
               job.steps == 1 ? "" : fmt::format(" (the mean of {})", job.steps));
    print_step_parts(*job.parts, *job.step_ns());
  } else {
    fmt::print("{} of {} steps finished\n", job.step_times.size(), job.steps);
  }
  print_communication(job);
  if (job.speedup()) {
    fmt::print("Run again with {}, a step takes {} ms, {} of them exposed: a speedup of {:.2f}\n",
               job.baseline->text(), in_milliseconds(*job.baseline->step_ns),
               in_milliseconds(*job.baseline->exposed_ns), *job.speedup());
  }
  fmt::print("\n");
}

/// A training job has a table of its own for these.
template <class Item>
std::vector<Item> outside_training(const std::vector<Item>& items, const experiment::Result& result,
                                   experiment::RowRange experiment::TrainingResult::*range) {
  std::vector<Item> kept;
  for (std::size_t row = 0; row < items.size(); ++row) {
    const auto has_it = [&](const auto& job) { return (job.*range).contains(row); };
    if (std::ranges::none_of(result.training, has_it)) kept.push_back(items[row]);
  }
  return kept;
}

}  // namespace

std::string decimal(std::optional<double> value) {
  return value ? fmt::format("{:.2f}", *value) : "-";
}

std::string in_microseconds(std::optional<Time> time) {
  return time ? decimal(in_nanoseconds(*time) / 1e3) : "-";
}

std::string count_or_dash(std::optional<std::int64_t> count) {
  return count ? std::to_string(*count) : "-";
}

std::string rxe_note(const experiment::Result& result) {
  return fmt::format(
      "Soft-RoCE ran on {} of the hosts at a slowdown of up to {}: times include its software, and "
      "vary between runs",
      result.rxe ? result.rxe->names.size() : 0, result.slowdown.value_or(1));
}

void print_summary(const experiment::Result& result) {
  using experiment::TrainingResult;
  const auto flows = outside_training(result.flows, result, &TrainingResult::flows);
  const auto collectives =
      outside_training(result.collectives, result, &TrainingResult::collectives);
  if (!flows.empty()) print_flows(flows);
  if (!collectives.empty()) print_collectives(collectives);
  for (const auto& job :
       std::span{result.training}.first(std::min(result.training.size(), kMostRows))) {
    print_training(job);
  }
  print_rows_left_out(result.training.size());
  const experiment::Totals& totals = result.totals;
  fmt::print("{} data packets delivered, {} resent, {} drops; longest queue {} bytes\n",
             totals.data_packets, totals.retransmitted_packets, totals.drops(),
             totals.max_queue.count());
  fmt::print("{} pause frames, {} ECN marks, {} CNPs\n", totals.pause_frames, totals.ecn_marks,
             totals.cnps);
  if (result.why_no_pauses) fmt::print("No pauses, as {}\n", *result.why_no_pauses);
  if (totals.corrupted > 0 || totals.watchdog_trips > 0) {
    fmt::print("{} corrupted frames, {} watchdog trips\n", totals.corrupted, totals.watchdog_trips);
  }
}

std::pair<std::string_view, std::string_view> evidence_and_advice(
    const experiment::Finding& finding) {
  const std::string_view message = finding.message;
  const std::size_t stop = message.rfind(". Try ");
  if (stop == std::string_view::npos) return {message, {}};
  return {message.substr(0, stop + 1), message.substr(stop + 2)};
}

void print_findings(std::span<const experiment::Finding> findings) {
  for (const auto& finding : findings) {
    const auto [evidence, advice] = evidence_and_advice(finding);
    fmt::print("\n{}: {}\n", finding.kind, evidence);
    if (!advice.empty()) fmt::print("  {}\n", advice);
  }
}

}  // namespace weft::cli
