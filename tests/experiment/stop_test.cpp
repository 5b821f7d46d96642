/// A run that is stopped in any window gives the true times of what had finished.
#include <gtest/gtest.h>

#include "tests/experiment/runs.h"

namespace weft::experiment {
namespace {

constexpr const char* kEveryKindOfJob = R"(
topology: {kind: leaf-spine, hosts_per_leaf: 2}
switch: {buffer: 1MiB}
statistics: {warm_up: 20us}
workload:
  - {kind: incast, to: h0, senders: 3, size: 100KB}
  - {kind: flow, from: h1, to: h2, duration: 30us, start: 60us}
  - {kind: transfer, from: h2, to: h1, verb: read, size: 8KB, count: 4}
  - {kind: transfer, from: h3, to: h1, verb: send, service: uc, size: 8KB, count: 4}
  - {kind: allreduce, algorithm: sharp, size: 32KiB}
  - {kind: allreduce, algorithm: ring, size: 32KiB}
  - {kind: alltoall, size: 32KiB, start: 50us}
)";

/// Returns how many jobs had finished.
std::size_t expect_part_of(const Result& part, const Result& whole) {
  const auto times = times_of(part);
  const auto true_times = times_of(whole);
  std::size_t finished = 0;
  for (std::size_t job = 1; job < times.size(); ++job) {
    if (!times[job]) continue;
    EXPECT_EQ(times[job], true_times[job]) << "job " << job;
    ++finished;
  }
  for (const FlowResult& flow : whole.flows) {
    if (flow.start + *flow.completion_time >= part.simulated - microseconds(3)) continue;
    EXPECT_TRUE(part.flows[&flow - whole.flows.data()].completion_time);
  }
  EXPECT_LE(part.totals.data_packets, whole.totals.data_packets);
  EXPECT_TRUE(part.ports.empty());
  EXPECT_EQ(part.findings.front().kind, "interrupted");
  for (const Finding& finding : part.findings) {
    EXPECT_NE(finding.kind, "stalled");
    EXPECT_NE(finding.kind, "wrong-result");
  }
  return finished;
}

TEST(Stop, InAnyWindowKeepsTheTrueTimesOfWhatFinished) {
  const Plan plan = plan_of(kEveryKindOfJob);
  const Result whole = collect(plan, simulate(plan.fabric));
  ASSERT_TRUE(whole.succeeded);
  std::set<std::size_t> counts;
  for (int windows = 0;; windows += 2) {
    int asked = 0;
    const Result part =
        collect(plan, simulate(plan.fabric, {.should_stop = [&] { return asked++ == windows; }}));
    if (!part.is_partial) {
      EXPECT_EQ(times_of(part), times_of(whole));
      break;
    }
    SCOPED_TRACE(windows);
    counts.insert(expect_part_of(part, whole));
  }
  EXPECT_GE(counts.size(), 5);
}

}  // namespace
}  // namespace weft::experiment
