/// Runs an experiment again, without taps, in ways that must change nothing.
#include "experiment/planner.h"
#include "experiment/simulated_fabric.h"
#include "runtime/codec.h"
#include "tests/soak/checks.h"

namespace weft::soak {
namespace {

/// Every counter, series and byte of every node's report.
std::string bytes_of(const runtime::Outcome& outcome) {
  runtime::OutgoingMessage message = runtime::encode(outcome);
  for (const auto bytes : message.attachments) {
    message.body.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }
  return message.body;
}

void expect_same(Trial& trial, Invariant invariant, const runtime::Outcome& first,
                 const runtime::Outcome& second) {
  trial.verdict.note_tested(invariant);
  trial.verdict.expect(invariant, bytes_of(first) == bytes_of(second),
                       "the reports differ; the runs ended at {} and {} ps", first.end.count(),
                       second.end.count());
}

void remove_data(runtime::Outcome& outcome) {
  for (NodeReport& node : outcome.nodes) {
    for (JobReport& job : node.jobs) job.received = {};
  }
}

}  // namespace

void check_resolved(Trial& trial) {
  const experiment::ExperimentFile file{
      experiment::parse_document(resolved_yaml(trial.experiment), "resolved.yaml")};
  expect_same(trial, Invariant::kSameResolved, trial.seen.outcome,
              simulate(make_plan(file.experiment()).fabric));
}

void check_without_payload(Trial& trial) {
  // Weft refuses a UC write that only its data would show to have arrived.
  if (std::ranges::any_of(trial.plan.jobs, [](const experiment::Job& job) {
        const auto* const transfer = std::get_if<experiment::TransferJob>(&job);
        return transfer != nullptr && transfer->shape.has_end_mark();
      })) {
    return;
  }
  experiment::Experiment lengths = trial.experiment;
  lengths.payload = PayloadMode::kNone;
  runtime::Outcome second = simulate(make_plan(lengths).fabric);
  remove_data(second);
  remove_data(trial.seen.outcome);
  expect_same(trial, Invariant::kSameWithoutPayload, trial.seen.outcome, second);
}

void check_threads(Trial& trial) {
  expect_same(trial, Invariant::kSameOnThreads, trial.seen.outcome,
              experiment::simulate(trial.plan.fabric, {}, {.threads = 2}));
}

}  // namespace weft::soak
