#include "cli/standing_runs.h"

#include <fmt/format.h>

#include <cmath>

#include "cli/summary.h"
#include "containers/supervisor.h"
#include "core/quantity.h"
#include "experiment/experiment_file.h"
#include "experiment/spelling.h"
#include "runtime/whole_file.h"

namespace weft::cli {
namespace {

std::string links_of(const topologies::Graph& graph, NodeId node) {
  std::vector<std::string> links;
  for (const LinkPlan& link : graph.links(node)) {
    links.push_back(
        fmt::format("{} ({}, {})", graph.name(link.peer), to_text(link.rate), to_text(link.delay)));
  }
  return fmt::format("{} linked to {}", graph.name(node), fmt::join(links, ", "));
}

/// With a final dot, and an override's as if it were under `switch`.
std::string switch_key_of(const std::string& assignment) {
  std::string key = experiment::folded_name(assignment.substr(0, assignment.find('='))) + ".";
  if (!key.starts_with("overrides.")) return key;
  const std::size_t after_node = key.find('.', key.find('.') + 1);
  return "switch" + (after_node == std::string::npos ? "." : key.substr(after_node));
}

/// Why the rxe hosts and not the fabric set the result's times. Empty if nothing says so.
std::string why_host_bound(const experiment::Result& result, const runtime::RxeHosts& rxe,
                           bool changed_live) {
  if (result.slowdown < rxe.least_slowdown) {
    return fmt::format("they need a slowdown of {} to keep up with this run", rxe.least_slowdown);
  }
  // Loss and congestion take another course in every run, and under another transport.
  const experiment::Totals& totals = result.totals;
  if (totals.drops() + totals.cnps + totals.pause_frames > 0 || changed_live || !result.succeeded) {
    return {};
  }
  for (std::size_t job = 0; job < rxe.builtin_times.size(); ++job) {
    const Time builtin = rxe.builtin_times[job];
    if (builtin == Time{} || rxe.times[job] < builtin * 5 / 4 + nanoseconds(500)) continue;
    return fmt::format(
        "with no loss, pause or CNP, a job took {} us that takes {} on built-in NICs",
        in_microseconds(rxe.times[job]), in_microseconds(builtin));
  }
  return {};
}

/// Such hosts' times are never exact, so only what moves them noticeably is worth a finding.
void add_rxe_findings(experiment::Result& result, const runtime::RxeHosts& rxe, bool changed_live) {
  const runtime::Lateness lateness = result.lateness.value_or(runtime::Lateness{});
  const double advice = std::max(rxe.slowdown, 2 * result.slowdown.value_or(1));
  const auto put_first = [&](const char* kind, const std::string& message) {
    result.findings.insert(result.findings.begin(),
                           {kind, fmt::format("{} Try --slowdown {:.0f}.", message, advice)});
  };
  Time shortest = result.simulated;
  for (const Time time : rxe.times) shortest = time > Time{} ? std::min(shortest, time) : shortest;
  // Headroom covers a pause that is on time, and no later one.
  const bool may_have_overflowed = lateness.displaced_frames > 0 &&
                                   result.totals.pause_frames > 0 && result.totals.buffer_drops > 0;
  if (may_have_overflowed || lateness.most_displacement * 20 > shortest) {
    put_first(
        "late",
        fmt::format("The machine did not keep up with the clock: {} frames arrived up to {} us "
                    "after their time, so the times {}are partly the machine's.",
                    lateness.displaced_frames, in_microseconds(lateness.most_displacement),
                    may_have_overflowed ? "and drops " : ""));
  }
  if (const std::string reason = why_host_bound(result, rxe, changed_live); !reason.empty()) {
    put_first(
        "host-bound",
        fmt::format("The times are those of the rxe hosts more than of the fabric: {}.", reason));
  }
}

}  // namespace

experiment::Document StandingRuns::document() const {
  return experiment::parse_document(status_.experiment, "fabric " + status_.name);
}

void StandingRuns::check_topology(const experiment::Experiment& experiment) const {
  const auto wanted = topologies::build(experiment.topology);
  const auto standing =
      topologies::build(experiment::ExperimentFile{document()}.experiment().topology);
  const auto compare = [&](const std::string& here, const std::string& there) {
    if (here == there) return;
    throw SettingError(
        "topology", fmt::format("it has {}, but the standing fabric '{}' has {}; leave `topology` "
                                "out, or bring up a fabric from this file",
                                here, status_.name, there));
  };
  const auto size_of = [](const topologies::Graph& graph) {
    return fmt::format("{} hosts and {} switches", graph.hosts(), graph.size() - graph.hosts());
  };
  compare(size_of(wanted), size_of(standing));
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    const NodeId node = topologies::node_id(index);
    compare(links_of(wanted, node), links_of(standing, node));
  }
}

void StandingRuns::check_assignments(std::span<const std::string> assignments) const {
  for (const std::string& assignment : assignments) {
    for (const experiment::LiveSetting& setting : status_.live.settings) {
      const std::string asked = switch_key_of(assignment);
      const std::string live = switch_key_of(setting.assignment);
      if (!asked.starts_with(live) && !live.starts_with(asked)) continue;
      throw InputError(fmt::format(
          "--set {}: `weft set {}` is in force and would win; undo it with `weft set --reset`",
          assignment, setting.assignment));
    }
  }
}

const experiment::LiveState& StandingRuns::refresh() {
  status_ = fabric_.status();
  return status_.live;
}

runtime::Outcome StandingRuns::run(const experiment::FabricPlan& plan, std::string experiment,
                                   const runtime::RunOptions& options) {
  changes_before_ = status_.live.describe(plan.names);
  quickest_hop_ = kNever;
  for (const containers::NodeStatus& node : status_.nodes) {
    for (const LinkPlan& link : node.links) {
      quickest_hop_ = std::min(quickest_hop_, link.delay + time_to_send(kMinFrame, link.rate));
    }
  }
  containers::RunRequest request{plan, std::move(experiment), changes_before_, slowdown_};
  for (const auto& [node, capture] : options.captures) request.captured.push_back(node);
  containers::RunAnswer answer = fabric_.run(std::move(request), options);

  changes_during_ = std::move(answer.changes);
  skipped_frames_ = 0;
  for (std::size_t index = 0; const auto& [node, capture] : options.captures) {
    const runtime::CaptureChunk& chunk = answer.captures.at(index++);
    const std::span bytes = chunk.bytes.bytes();
    runtime::write_file(capture.path, {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    skipped_frames_ += chunk.skipped_frames;
  }
  if (answer.outcome.lateness && answer.outcome.lateness->lost_frames > 0) {
    throw EmulatorError(
        fmt::format("the machine fell so far behind that it lost {} frames, so the run is void; "
                    "raise --slowdown above {}{}",
                    answer.outcome.lateness->lost_frames, answer.outcome.slowdown.value_or(1),
                    answer.outcome.rxe ? "" : ", or leave it out for lockstep"));
  }
  return std::move(answer.outcome);
}

void StandingRuns::add_findings(experiment::Result& result) const {
  const auto add = [&](const char* kind, std::string message) {
    result.findings.push_back({kind, std::move(message)});
  };
  if (!changes_before_.empty()) {
    add("live-settings", fmt::format("These live changes were made on top of the file: {}.",
                                     fmt::join(changes_before_, "; ")));
  }
  if (!changes_during_.empty()) {
    add("changed-live",
        fmt::format("The fabric was changed during the run, which will not repeat: {}.",
                    fmt::join(changes_during_, "; ")));
  }
  if (skipped_frames_ > 0) {
    add("capture-cut",
        fmt::format("A capture reached its limit and lacks its last {} frames.", skipped_frames_));
  }
  if (result.rxe) return add_rxe_findings(result, *result.rxe, !changes_during_.empty());
  if (!result.lateness || result.lateness->displaced_frames == 0) return;

  // What these would blame on the network is the machine's doing.
  std::erase_if(result.findings, [](const experiment::Finding& finding) {
    return finding.kind.ends_with("timeouts");
  });
  const runtime::Lateness& lateness = *result.lateness;
  const double enough = slowdown_.value_or(1) * std::max(2.0, in_nanoseconds(lateness.most) /
                                                                  in_nanoseconds(quickest_hop_));
  add("late",
      fmt::format(
          "The machine did not keep up with the clock: {} frames arrived up to {} us after their "
          "time, so "
          "the times and counts are partly the machine's. Leave --slowdown out for an exact run in "
          "lockstep, or raise it to about {:.0f}.",
          lateness.displaced_frames, in_microseconds(lateness.most_displacement),
          std::ceil(std::min(enough, containers::kSlowdowns.high))));
  std::ranges::rotate(result.findings, std::prev(result.findings.end()));
}

}  // namespace weft::cli
