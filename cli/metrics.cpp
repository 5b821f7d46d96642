#include "cli/metrics.h"

#include <fmt/format.h>

#include <numeric>

#include "cli/flow_statistics.h"
#include "cli/randomness.h"
#include "experiment/spelling.h"

namespace weft::cli {
namespace {

using MetricValues = std::map<std::string, double>;

constexpr Bytes kLargestShortFlow{100'000};

struct Statistic {
  const char* name;
  const char* words;
  /// Nothing for the mean.
  std::optional<double> percent;
};

constexpr std::array kFlowStatistics{
    Statistic{"mean", "The mean", std::nullopt}, Statistic{"p50", "The median", 50},
    Statistic{"p95", "The 95th percentile", 95}, Statistic{"p99", "The 99th percentile", 99},
    Statistic{"max", "The largest", 100}};

/// Under the names that a result gives them.
Json named_totals(const experiment::Totals& totals) {
  Json document;
  add_result(document, experiment::Result{.totals = totals});
  return document["totals"];
}

std::vector<Metric> all_metrics() {
  std::vector<Metric> metrics;
  for (const auto& [stem, unit, words] :
       {std::tuple{"fct", "_ns", "the flows' completion times"},
        {"slowdown", "", "the flows' times over their ideal times"},
        {"short_slowdown", "", "the slowdowns of flows of up to 100KB"}}) {
    for (const Statistic& statistic : kFlowStatistics) {
      metrics.push_back({fmt::format("{}_{}{}", stem, statistic.name, unit),
                         fmt::format("{} of {}", statistic.words, words)});
    }
  }
  metrics.insert(
      metrics.end(),
      {{"goodput_mean_gbps", "The mean of the flows' goodputs"},
       {"goodput_min_gbps", "The slowest flow's goodput"},
       {"goodput_total_gbps", "The bytes of all flows, from the first start to the last finish"},
       {"fairness", "Jain's index of the flows' goodputs"},
       {"collective_time_ns", "The longest of the collectives' times"},
       {"collective_wait_ns", "The longest that a rank waited for another to start"},
       {"algbw_GBps", "The lowest of the collectives' algorithm bandwidths"},
       {"busbw_GBps", "The lowest of the collectives' bus bandwidths"},
       {"step_time_ns", "The mean step of the slowest training job"},
       {"compute_ns", "The part of that step in which a GPU computes"},
       {"exposed_communication_ns", "The part in which communication keeps it idle"},
       {"bubble_ns", "The part in which it waits for another stage of its pipeline"},
       {"waiting_ns", "The part in which it waits for other ranks to arrive"},
       {"speedup", "That job's step time with its baseline algorithm, over its own"},
       {"simulated_ns", "The length of the run"},
       {"paused_ns", "The time paused after the warm-up, summed over ports and priorities"},
       {"queue_p99_bytes", "The highest 99th percentile of any port's queue", true},
       {"flows", "The number of flows", true},
       {"collectives", "The number of collectives", true},
       {"unfinished", "The flows and collectives that did not finish", true},
       {"findings", "The number of findings", true}});
  const Json totals = named_totals({});
  for (const auto& total : totals.items()) {
    metrics.push_back({total.key(), "Over the whole fabric and run", true});
  }
  return metrics;
}

double total_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

void add_statistics(MetricValues& values, const char* stem, const char* unit,
                    std::vector<double> samples) {
  if (samples.empty()) return;
  std::ranges::sort(samples);
  const auto count = static_cast<double>(samples.size());
  for (const Statistic& statistic : kFlowStatistics) {
    values[fmt::format("{}_{}{}", stem, statistic.name, unit)] =
        statistic.percent ? interpolated_percentile(samples, *statistic.percent)
                          : total_of(samples) / count;
  }
}

/// All of the flows have finished.
void add_flow_metrics(MetricValues& values, std::span<const experiment::FlowResult> flows) {
  std::vector<double> times;
  std::vector<double> slowdowns;
  std::vector<double> short_slowdowns;
  std::vector<double> rates;
  Time first = kNever;
  Time last;
  double bits = 0;
  for (const experiment::FlowResult& flow : flows) {
    times.push_back(in_nanoseconds(*flow.completion_time));
    if (const auto rate = flow.goodput_gbps()) rates.push_back(*rate);
    if (const auto slowdown = flow.slowdown()) {
      slowdowns.push_back(*slowdown);
      if (flow.size <= kLargestShortFlow) short_slowdowns.push_back(*slowdown);
    }
    first = std::min(first, flow.start);
    last = std::max(last, flow.start + *flow.completion_time);
    bits += 8 * static_cast<double>(flow.size.count());
  }
  add_statistics(values, "fct", "_ns", std::move(times));
  add_statistics(values, "slowdown", "", std::move(slowdowns));
  add_statistics(values, "short_slowdown", "", std::move(short_slowdowns));
  if (rates.empty()) return;
  const auto count = static_cast<double>(rates.size());
  const double sum = total_of(rates);
  const double squares = std::inner_product(rates.begin(), rates.end(), rates.begin(), 0.0);
  values["goodput_mean_gbps"] = sum / count;
  values["goodput_min_gbps"] = std::ranges::min(rates);
  values["goodput_total_gbps"] = bits / in_nanoseconds(last - first);
  if (squares > 0) values["fairness"] = sum * sum / (squares * count);
}

void add_collective_metrics(MetricValues& values,
                            std::span<const experiment::CollectiveResult> collectives) {
  const auto keep_lowest = [&](const char* name, std::optional<double> rate) {
    if (!rate) return;
    double& lowest = values.try_emplace(name, *rate).first->second;
    lowest = std::min(lowest, *rate);
  };
  for (const experiment::CollectiveResult& one : collectives) {
    double& longest = values["collective_time_ns"];
    longest = std::max(longest, in_nanoseconds(*one.time));
    double& wait = values["collective_wait_ns"];
    wait = std::max(wait, in_nanoseconds(one.waiting.longest.value_or(Time{})));
    keep_lowest("algbw_GBps", one.algbw());
    keep_lowest("busbw_GBps", one.busbw());
  }
}

/// All of the jobs have finished.
void add_training_metrics(MetricValues& values, std::span<const experiment::TrainingResult> jobs) {
  if (jobs.empty()) return;
  const auto& slowest = *std::ranges::max_element(jobs, {}, &experiment::TrainingResult::step_ns);
  values["step_time_ns"] = *slowest.step_ns();
  values["compute_ns"] = slowest.parts->compute_ns;
  values["exposed_communication_ns"] = slowest.parts->all_exposed_ns();
  values["bubble_ns"] = slowest.parts->bubble_ns;
  values["waiting_ns"] = slowest.parts->waiting_ns;
  if (const auto speedup = slowest.speedup()) values["speedup"] = *speedup;
}

void add_counts(MetricValues& values, const experiment::Result& result) {
  const Json totals = named_totals(result.totals);
  for (const auto& total : totals.items()) values[total.key()] = total.value().get<double>();
  Time paused;
  Bytes queue;
  for (const experiment::PortResult& port : result.ports) {
    paused += port.settled.paused;
    queue = std::max(queue, port.settled.queue_p99);
  }
  values["paused_ns"] = in_nanoseconds(paused);
  values["queue_p99_bytes"] = static_cast<double>(queue.count());
  values["flows"] = static_cast<double>(result.flows.size());
  values["collectives"] = static_cast<double>(result.collectives.size());
  values["findings"] = static_cast<double>(result.findings.size());
}

bool answers_to(const Metric& metric, std::string_view name) {
  if (name.starts_with("totals.")) name.remove_prefix(name.find('.') + 1);
  return std::ranges::any_of(std::array{"", "_ns", "_gbps", "_bytes"}, [&](const char* unit) {
    return experiment::same_name(metric.name, std::string{name} + unit);
  });
}

}  // namespace

std::optional<double> Measurement::value(const std::string& metric) const {
  const auto found = values.find(metric);
  return found == values.end() ? std::nullopt : std::optional{found->second};
}

Measurement measure(const experiment::Experiment& experiment, const experiment::Plan& plan,
                    const experiment::Result& result) {
  Measurement run{experiment.seed, RunStatus::kDone};
  run.random = random_parts(experiment, plan.fabric, result);
  for (const experiment::Finding& finding : result.findings) {
    if (std::ranges::count(run.findings, finding.kind) == 0) run.findings.push_back(finding.kind);
  }
  if (result.is_partial) {
    run.status = RunStatus::kNotRun;
    run.reason = "it was interrupted";
    return run;
  }
  add_counts(run.values, result);
  const auto flows =
      std::ranges::count_if(result.flows, [](const auto& flow) { return !flow.completion_time; });
  const auto collectives =
      std::ranges::count_if(result.collectives, [](const auto& one) { return !one.time; });
  run.values["unfinished"] = static_cast<double>(flows + collectives);
  if (flows + collectives > 0) {
    std::vector<std::string> parts;
    if (flows > 0) parts.push_back(fmt::format("{} of {} flows", flows, result.flows.size()));
    if (collectives > 0)
      parts.push_back(fmt::format("{} of {} collectives", collectives, result.collectives.size()));
    run.status = RunStatus::kUnfinished;
    run.reason = fmt::format("{} did not finish", fmt::join(parts, " and "));
    return run;
  }
  if (!result.succeeded) {
    run.status = RunStatus::kWrong;
    run.reason = "data arrived wrong";
    return run;
  }
  for (const experiment::CollectiveResult& one : result.collectives) {
    if (!one.fallback) continue;
    run.status = RunStatus::kFallback;
    run.reason = fmt::format("{} ran as {}", name_of(one.requested), name_of(one.algorithm));
  }
  run.values["simulated_ns"] = in_nanoseconds(result.simulated);
  add_flow_metrics(run.values, result.flows);
  add_collective_metrics(run.values, result.collectives);
  add_training_metrics(run.values, result.training);
  return run;
}

std::string Metric::title() const {
  for (const auto& [ending, unit] : {std::pair<std::string_view, const char*>{"_ns", "us"},
                                     {"_gbps", "Gb/s"},
                                     {"_GBps", "GB/s"},
                                     {"_bytes", "B"}}) {
    if (name.ends_with(ending))
      return fmt::format("{} ({})", name.substr(0, name.size() - ending.size()), unit);
  }
  return name;
}

std::vector<Metric> metrics_named(std::span<const std::string> names) {
  const std::vector<Metric> all = all_metrics();
  std::vector<Metric> chosen;
  for (const std::string& name : names) {
    if (experiment::same_name(name, "all")) return all_metrics();
    const auto found =
        std::ranges::find_if(all, [&](const Metric& metric) { return answers_to(metric, name); });
    if (found == all.end()) {
      std::vector<std::string> known(all.size());
      std::ranges::transform(all, known.begin(), &Metric::name);
      for (const Metric& metric : all) {
        known.push_back(metric.title().substr(0, metric.title().find(' ')));
      }
      const std::string near = experiment::suggestion(name, known);
      known.resize(all.size());
      throw InputError(fmt::format(
          "--metrics {}: no such metric; {}", experiment::excerpt(name),
          near.ends_with('?') ? near
                              : fmt::format("use all, or any of {}", fmt::join(known, ", "))));
    }
    if (std::ranges::count(chosen, found->name, &Metric::name) == 0) chosen.push_back(*found);
  }
  return chosen;
}

std::vector<Metric> usual_metrics(std::span<const Measurement> runs) {
  const auto any_has = [&](const std::string& metric) {
    return std::ranges::any_of(
        runs, [&](const Measurement& run) { return run.value(metric).value_or(0) > 0; });
  };
  std::vector<std::string> names;
  if (any_has("flows")) {
    names = {"fct_mean", "fct_p99", any_has("slowdown_p99") ? "slowdown_p99" : "goodput_min",
             "goodput_mean"};
  }
  if (any_has("collectives")) names.insert(names.end(), {"collective_time", "busbw"});
  // A training job's flows and collectives are only the means to its steps.
  if (any_has("step_time_ns")) names = {"step_time", "exposed_communication"};
  if (any_has("speedup")) names.emplace_back("speedup");
  names.insert(names.end(), {"max_queue", "pause_frames", "drops"});
  return metrics_named(names);
}

}  // namespace weft::cli
