/// Whole experiments on several threads. `scripts/test races` runs these under ThreadSanitizer.
#include <gtest/gtest.h>

#include "runtime/codec.h"
#include "tests/experiment/runs.h"

namespace weft::experiment {
namespace {

/// Every counter, series and byte of every node's report.
std::string all_of(const runtime::Outcome& outcome) {
  runtime::OutgoingMessage message = runtime::encode(outcome);
  for (const auto bytes : message.attachments) {
    message.body.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }
  return message.body;
}

struct Threads : testing::TestWithParam<const char*> {};

TEST_P(Threads, ChangeNoByteOfTheOutcome) {
  const Plan plan = plan_of(GetParam());
  const runtime::Outcome alone = simulate(plan.fabric);
  ASSERT_GT(collect(plan, alone).totals.data_packets, 50);
  for (const std::uint32_t threads : {2, 3, 7}) {
    EXPECT_TRUE(all_of(simulate(plan.fabric, {}, {.threads = threads})) == all_of(alone))
        << threads;
  }
}

INSTANTIATE_TEST_SUITE_P(Fabrics, Threads,
                         testing::Values(R"(
topology: {kind: fat-tree, k: 4}
switch: {buffer: 1MiB, ecn: {kmin: 20KB, kmax: 200KB}}
statistics: {warm_up: 5us}
workload: [{kind: permutation, size: 100KB}, {kind: incast, to: h15, senders: 7, size: 200KB}]
)",
                                         R"(
topology: {kind: leaf-spine, leaves: 3, spines: 2, hosts_per_leaf: 2}
switch: {routing: spray}
nic: {cc: hpcc, recovery: selective}
workload: [{kind: allreduce, algorithm: sharp, size: 128KiB}, {kind: permutation, size: 100KB}]
faults:
  - {at: 0us, link: [leaf0, spine1], loss: 0.02}
  - {at: 0us, link: [leaf2, spine0], corruption: 0.02}
)",
                                         R"(
topology: {kind: rail-only, servers: 3, rails: 2}
workload: [{kind: allreduce, algorithm: hierarchical, size: 128KiB}]
)",
                                         R"(
topology: {kind: torus, dimensions: [3, 3]}
payload: none
workload: [{kind: alltoall, size: 144KiB}]
)",
                                         R"(
# Each of two parts is large enough for the prefetching to be on.
topology: {kind: rail-only, servers: 224, rails: 2}
statistics: {points: 2}
workload: [{kind: allreduce, algorithm: hierarchical-sharp, size: 16KiB}]
)"),
                         [](const auto& each) { return std::to_string(each.index); });

}  // namespace
}  // namespace weft::experiment
