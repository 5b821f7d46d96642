/// `weft bench`: one run for each size and algorithm, each on an idle fabric.
#include <fmt/core.h>

#include "cli/bench_sweep.h"
#include "cli/result_folder.h"
#include "cli/summary.h"
#include "core/quantity.h"

namespace weft::cli {
namespace {

using experiment::CollectiveResult;

/// Nothing unless both ran to the end as the algorithms that were asked for.
std::optional<double> speedup(const CollectiveResult& baseline, const CollectiveResult& other) {
  if (!baseline.time || !other.time || baseline.fallback || other.fallback ||
      *other.time == Time{}) {
    return std::nullopt;
  }
  return in_nanoseconds(*baseline.time) / in_nanoseconds(*other.time);
}

/// A speedup means little without these.
Json settings_behind_speedup(const experiment::Experiment& experiment) {
  return {{"collectives.channels", experiment.collectives.channels},
          {"collectives.launch_time", to_text(experiment.collectives.launch_time)},
          {"collectives.reduce_rate", to_text(experiment.collectives.reduce_rate)},
          {"sharp.slots", experiment.sharp.slots},
          {"sharp.chunk", to_text(experiment.sharp.chunk)},
          {"sharp.alu_rate", to_text(experiment.sharp.alu_rate)}};
}

void print_heading(const experiment::Experiment& experiment, const BenchArguments& arguments,
                   const Sweep& sweep, std::size_t ranks) {
  const auto& hosts = experiment.collectives;
  fmt::print("# allreduce over {} ranks of {}, on {}\n", ranks, arguments.run.file.source,
             arguments.run.runtime);
  fmt::print("# hosts:    ring channels {}, launch_time {}, reduce_rate {}\n", hosts.channels,
             to_text(hosts.launch_time), to_text(hosts.reduce_rate));
  fmt::print("# switches: slots {}, chunk {}, alu_rate {}\n#\n", experiment.sharp.slots,
             to_text(experiment.sharp.chunk), to_text(experiment.sharp.alu_rate));
  std::string names = fmt::format("#{:43}", "");
  std::string columns =
      fmt::format("#{:>10} {:>10} {:>9} {:>6} {:>4}", "size", "count", "type", "redop", "root");
  std::string units = fmt::format("#{:>10} {:>10}{:22}", "(B)", "(elements)", "");
  for (const experiment::Algorithm algorithm : sweep.algorithms) {
    names += fmt::format("  {:-^31}", fmt::format(" {} ", name_of(algorithm)));
    columns += fmt::format("  {:>10} {:>6} {:>6} {:>6}", "time", "algbw", "busbw", "#wrong");
    units += fmt::format("  {:>10} {:>6} {:>6} {:6}", "(us)", "(GB/s)", "(GB/s)", "");
    if (algorithm != sweep.algorithms.front()) columns += "  speedup";
  }
  fmt::print("{}\n{}\n{}\n", names, columns, units.substr(0, units.find_last_not_of(' ') + 1));
}

void print_row(std::span<const CollectiveResult> row) {
  const CollectiveResult& first = row.front();
  fmt::print("{:>11} {:>10} {:>9} {:>6} {:>4}", first.size.count(),
             first.size / size_of(first.reduction.type), name_of(first.reduction.type),
             name_of(first.reduction.op), -1);
  for (const CollectiveResult& one : row) {
    fmt::print("  {:>10} {:>6} {:>6} {:>6}", in_microseconds(one.time), decimal(one.algbw()),
               decimal(one.busbw()), count_or_dash(one.wrong));
    if (&one != &first) fmt::print("  {:>7}", decimal(speedup(first, one)));
    if (one.fallback) fmt::print(" (fell back to {})", name_of(one.algorithm));
  }
  fmt::print("\n");
  std::fflush(stdout);
}

Json speedups_of(std::span<const CollectiveResult> all, std::size_t algorithms) {
  Json rows = Json::array();
  for (std::size_t index = 0; index < all.size(); ++index) {
    if (index % algorithms == 0) continue;
    const CollectiveResult& baseline = all[index - index % algorithms];
    rows.push_back({{"bytes", baseline.size.count()},
                    {"algorithm", name_of(all[index].requested)},
                    {"over", name_of(baseline.requested)},
                    {"speedup", or_null(speedup(baseline, all[index]))}});
  }
  return rows;
}

}  // namespace

ExitStatus bench(const BenchArguments& arguments) {
  const Sweep sweep{arguments};
  const bool json = arguments.run.file.json;
  Runner runner{arguments.run};
  experiment::Experiment experiment = runner.file().experiment();
  if (!experiment.workload.empty())
    fmt::print(stderr, "The sweep takes the place of the file's workload.\n");
  if (!arguments.check) experiment.payload = PayloadMode::kNone;
  const auto plan_for = [&](experiment::Algorithm algorithm, Bytes size) {
    experiment.workload = {experiment::AllReduce{algorithm, size, sweep.reduction}};
    return runner.plan(experiment);
  };

  // The largest run shows bad settings and a lack of memory before any time is spent.
  const experiment::Plan largest = plan_for(sweep.algorithms.back(), sweep.sizes.back());
  runner.prepare(largest);
  if (arguments.run.out) clear_result_folder(*arguments.run.out);
  if (!json) print_heading(experiment, arguments, sweep, largest.fabric.hosts.size());

  experiment::Result all;
  for (const Bytes size : sweep.sizes) {
    for (const experiment::Algorithm algorithm : sweep.algorithms) {
      const experiment::Result one = runner.run(
          plan_for(algorithm, size), fmt::format("{} {}", name_of(algorithm), to_text(size)));
      all.collectives.push_back(one.collectives.front());
      all.findings.insert(all.findings.end(), one.findings.begin(), one.findings.end());
      all.simulated += one.simulated;
      if (one.lateness)
        (all.lateness ? *all.lateness : all.lateness.emplace()).merge(*one.lateness);
      all.succeeded = all.succeeded && one.succeeded;
    }
    if (!json) print_row(std::span{all.collectives}.last(sweep.algorithms.size()));
  }

  Json document = heading(experiment.seed, runner);
  document["simulated_ns"] = in_nanoseconds(all.simulated);
  if (all.lateness) document["max_late_ns"] = in_nanoseconds(all.lateness->most);
  document["settings"] = settings_behind_speedup(experiment);
  document["collectives"] = rows_of(all.collectives);
  document["speedups"] = speedups_of(all.collectives, sweep.algorithms.size());
  document["findings"] = rows_of(all.findings);
  if (json) {
    fmt::print("{}", json_text(document));
  } else {
    print_findings(all.findings);
  }
  if (arguments.run.out) write_result_folder(*arguments.run.out, document, experiment);
  return all.succeeded ? kDone : kUnfinished;
}

}  // namespace weft::cli
