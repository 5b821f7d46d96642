#include "containers/called_collective.h"

#include <fmt/format.h>

#include <thread>

#include "experiment/experiment_file.h"
#include "experiment/planner.h"
#include "experiment/result.h"

namespace weft::containers {
namespace {

using libweft::CallError;

constexpr std::chrono::milliseconds kBetweenTries{20};

/// Equal for two calls just if they are the same collective.
std::string in_words(const libweft::Call& call) {
  std::string words{spelt_out(call.operation)};
  if (call.operation != sharp::Operation::kBarrier) {
    words += fmt::format(" of {} {}", call.count, name_of(call.type));
  }
  if (reduces(call.operation)) words += fmt::format(" with {}", name_of(call.op));
  if (has_root(call.operation)) words += fmt::format(" at root {}", call.root);
  if (call.operation != sharp::Operation::kAllToAll) words += " by " + call.algorithm.text();
  return words;
}

void check_calls(std::span<const Caller> callers) {
  for (const Caller& caller : callers) {
    if (const std::string flaw = caller.call.flaw.text(); !flaw.empty()) {
      throw CallError(WEFT_INVALID_ARGUMENT, fmt::format("on rank {}, {}", caller.seat.rank, flaw));
    }
  }
  const std::string first = in_words(callers.front().call);
  for (const Caller& caller : callers) {
    if (const std::string own = in_words(caller.call); own != first) {
      throw CallError(WEFT_MISMATCH,
                      fmt::format("rank 0 called {}, but rank {} {}; all must make the same call",
                                  first, caller.seat.rank, own));
    }
  }
}

experiment::CollectiveRequest request_of(std::span<const Caller> callers) {
  const libweft::Call& call = callers.front().call;
  constexpr auto kNames = names_of(experiment::Algorithm{});
  const auto* algorithm =
      std::ranges::find(kNames, call.algorithm.text(), &Named<experiment::Algorithm>::name);
  if (algorithm == kNames.end()) {
    throw CallError(WEFT_INVALID_ARGUMENT, "the fabric has no algorithm " + call.algorithm.text());
  }
  experiment::CollectiveRequest request{.operation = call.operation,
                                        .algorithm = algorithm->value,
                                        .reduction = {call.type, call.op},
                                        .size = libweft::Blocks{call, callers.front().seat}.whole(),
                                        .root = static_cast<Rank>(call.root)};
  for (const Caller& caller : callers) request.ranks.push_back(caller.host);
  return request;
}

experiment::Experiment experiment_for_calls(const std::string& text) {
  experiment::Experiment bare =
      experiment::ExperimentFile{experiment::parse_document(text, "the fabric's experiment")}
          .experiment();
  bare.workload.clear();
  bare.faults.clear();
  bare.payload = PayloadMode::kReal;
  return bare;
}

[[noreturn]] void explain_failure(const experiment::Result& result) {
  std::string message = "the collective failed.";
  for (const experiment::Finding& finding : result.findings) message += " " + finding.message;
  throw CallError(WEFT_RUN_FAILED, message);
}

}  // namespace

CalledCollectives::CalledCollectives(StandingFabric& fabric)
    : fabric_(fabric),
      experiment_(experiment_for_calls(fabric.status().experiment)),
      text_(resolved_yaml(experiment_)) {}

CallOutcome CalledCollectives::run(std::span<const Caller> callers,
                                   std::chrono::duration<double> patience,
                                   const std::function<void()>& check) {
  check_calls(callers);
  const experiment::CollectiveRequest request = request_of(callers);
  if (request.size == Bytes{} && request.operation != sharp::Operation::kBarrier) return {};

  std::unique_lock turn{turn_, std::defer_lock};
  while (!turn.try_lock_for(kBetweenTries)) check();
  const auto deadline = std::chrono::steady_clock::now() + patience;
  const auto changes_in = [&](const FabricStatus& status) {
    return status.live.describe(fabric_.graph().names());
  };
  for (;; std::this_thread::sleep_for(kBetweenTries)) {
    check();
    const FabricStatus before = fabric_.status();
    const bool is_late = std::chrono::steady_clock::now() > deadline;
    if (before.activity != "idle") {
      if (is_late) throw EmulatorError("another run has the fabric; wait for its end");
      continue;
    }
    try {
      return run_once(request, callers, before.live, check);
    } catch (const EmulatorError&) {
      // A command may have come between the planning and the start.
      const FabricStatus after = fabric_.status();
      if (is_late || (after.activity == "idle" && changes_in(after) == changes_in(before))) throw;
    }
  }
}

CallOutcome CalledCollectives::run_once(const experiment::CollectiveRequest& request,
                                        std::span<const Caller> callers,
                                        const experiment::LiveState& live,
                                        const std::function<void()>& check) {
  experiment::Planner planner{experiment_, &live};
  // Without faults there is one attempt, and so one job.
  const JobId job = plan_collective(planner, request, "call");
  for (const Caller& caller : callers)
    planner.task(caller.host, job).assignment.input = caller.input;
  const experiment::Plan plan = std::move(planner).finish();
  if (const auto rxe = active_rxe_hosts(plan.fabric); !rxe.empty()) {
    throw InputError(fmt::format("{} is a soft-RoCE host; libweft needs built-in ones",
                                 plan.fabric.name(rxe.front())));
  }

  RunAnswer answer = fabric_.run({plan.fabric, text_, live.describe(plan.fabric.names)},
                                 {.on_progress = [&](runtime::Progress /*progress*/) { check(); }});
  const experiment::Result result = collect(plan, answer.outcome);
  if (!result.succeeded) explain_failure(result);
  const experiment::CollectiveResult& collective = result.collectives.front();
  CallOutcome outcome{*collective.time, collective.size, std::string{name_of(collective.algorithm)},
                      collective.fallback.value_or("")};
  for (const Caller& caller : callers) {
    std::vector<JobReport>& reports = answer.outcome.nodes[number(caller.host)].jobs;
    outcome.results.push_back(
        std::move(std::ranges::find(reports, job, &JobReport::job)->received));
  }
  return outcome;
}

}  // namespace weft::containers
