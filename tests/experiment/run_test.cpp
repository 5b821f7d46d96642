/// Whole experiments, from their text to their result.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cstring>

#include "hostagent/tensor.h"
#include "tests/experiment/runs.h"
#include "tests/property.h"

namespace weft::experiment {
namespace {

/// Eight hosts or more, with thresholds low enough for small jobs to reach.
std::string random_fabric(Random& random) {
  std::string yaml = fmt::format("seed: {}\n", random.below(1000));
  yaml += pick(random, {"topology: {kind: star, hosts: 9}\n", "topology: {kind: fat-tree, k: 4}\n",
                        "topology: {kind: leaf-spine, uplink: {rate: 25G, delay: 3us}}\n",
                        "topology: {kind: leaf-spine, leaves: 3, link: {delay: 0ns}}\n"});
  yaml +=
      fmt::format("switch: {{buffer: 512KiB, ecn: {{kmin: 10KB, kmax: 60KB}}, latency: {}ns}}\n",
                  pick(random, {0, 450}));
  yaml += fmt::format("nic: {{mtu: {}, ", 256 << random.below(5));
  yaml += fmt::format("qps: {}, ", 1 + random.below(3));
  yaml += fmt::format("cc: {}}}\n", pick(random, {"none", "dcqcn"}));
  yaml += fmt::format("sharp: {{slots: {}, ", pick(random, {1, 3, 256}));
  yaml += fmt::format("chunk: {}, ", pick(random, {520, 4096, 10'000}));
  yaml += fmt::format("alu_rate: {}}}\n", pick(random, {"50G", "unlimited"}));
  yaml += fmt::format("collectives: {{channels: {}, ", 1 + random.below(4));
  yaml += fmt::format("reduce_rate: {}, ", pick(random, {"30G", "unlimited"}));
  return yaml + fmt::format("start_jitter: {}us}}\n", pick(random, {0, 40}));
}

std::string random_workload(Random& random) {
  std::string yaml = "workload:\n";
  for (const char* algorithm : {"ring", "sharp", "sharp"}) {
    std::vector<std::string> ranks(1 + random.below(8));
    const std::uint64_t first = random.below(8);
    for (std::size_t i = 0; i < ranks.size(); ++i)
      ranks[i] = fmt::format("h{}", (first + 3 * i) % 8);
    const auto type = static_cast<sharp::DataType>(random.below(6));
    const auto op = static_cast<sharp::Operator>(random.below(3));
    const auto elements = static_cast<std::int64_t>(1 + random.below(pick(random, {10, 20'000})));
    yaml += fmt::format(
        "- {{kind: allreduce, algorithm: {}, size: {}, dtype: {}, op: {}, ranks: [{}]}}\n",
        algorithm, size_of(type).count() * elements, name_of(type), name_of(op),
        fmt::join(ranks, ", "));
  }
  return yaml + fmt::format("- {{kind: incast, to: h1, senders: 7, size: {}}}\n",
                            1 + random.below(150'000));
}

TEST(Run, UnderPfcEveryJobIsRightAndNoDataIsDroppedWithOrWithoutPayloads) {
  std::int64_t pauses = 0;
  check_property(
      [&](std::uint64_t seed) {
        Random random{seed};
        std::string yaml = random_fabric(random);
        yaml += random_workload(random);
        RC_LOG(yaml);
        const Result result = run(yaml);
        RC_ASSERT(result.succeeded);
        for (const auto& collective : result.collectives) RC_ASSERT(collective.wrong == 0);
        for (const PortResult& port : result.ports) {
          RC_ASSERT(port.lane.priority != roce::kDataPriority || port.lane.buffer_drops == 0);
          RC_ASSERT(port.lane.busy <= result.simulated);
        }
        RC_ASSERT(times_of(run(yaml + "payload: none\n")) == times_of(result));
        pauses += result.totals.pause_frames;
      },
      60);
  EXPECT_GT(pauses, 0);
}

TEST(Run, LossAndOutagesNeverChangeTheBits) {
  std::int64_t drops = 0;
  check_property(
      [&](std::uint64_t seed) {
        Random random{seed};
        std::string yaml = random_fabric(random);
        yaml += random_workload(random);
        const Plan clean = plan_of(yaml);
        const auto node = topologies::node_id(random.below(clean.fabric.names.size()));
        const auto link = fmt::format("link: [{}, {}]", clean.fabric.name(node),
                                      clean.fabric.name(clean.fabric.node(node).links.back().peer));
        yaml += fmt::format(
            "faults: [{{{0}, loss: 0.03}}, {{{0}, at: 9us, state: down}}, "
            "{{{0}, at: 700us, state: up}}]\n",
            link);
        RC_LOG(yaml);
        const Result expected = collect(clean, simulate(clean.fabric));
        const Result result = run(yaml);
        RC_ASSERT(result.succeeded);
        RC_ASSERT(std::ranges::equal(result.collectives, expected.collectives, {},
                                     &CollectiveResult::checksum, &CollectiveResult::checksum));
        drops += result.totals.link_drops;
      },
      60);
  EXPECT_GT(drops, 0);
}

TEST(Check, FindsOneFlippedBitInAnyRanksResult) {
  for (const char* algorithm : {"ring", "sharp"}) {
    for (const char* type : {"float32", "float64", "float16", "bfloat16", "int32", "int64"}) {
      const Plan plan =
          plan_of(fmt::format("topology: {{kind: leaf-spine}}\nworkload: [{{kind: allreduce, size: "
                              "50008, algorithm: {}, dtype: {}}}]",
                              algorithm, type));
      const runtime::Outcome outcome = simulate(plan.fabric);
      outcome.nodes[0].jobs[0].received.bytes()[8] ^= std::byte{1};
      outcome.nodes[7].jobs[0].received.bytes()[50'000] ^= std::byte{1};
      const Result result = collect(plan, outcome);
      EXPECT_EQ(result.collectives[0].wrong, 2) << algorithm << ' ' << type;
      EXPECT_FALSE(result.succeeded);
      EXPECT_EQ(result.findings.at(0).kind, "wrong-result");
    }
  }
}

TEST(Check, FindsWrongDataInAFlow) {
  const Plan plan = plan_of(
      "topology: {kind: star, hosts: 2}\nworkload: [{kind: flow, from: h0, to: h1, size: 9999}]");
  const runtime::Outcome outcome = simulate(plan.fabric);
  EXPECT_TRUE(collect(plan, outcome).succeeded);
  outcome.nodes[1].jobs[0].received.bytes().back() ^= std::byte{1};
  EXPECT_FALSE(collect(plan, outcome).succeeded);
}

TEST(Check, FindsAnyWrongByteThatATransferLeaves) {
  struct Case {
    const char* keys;
    /// Of the data, and of three receipts of 24 bytes, at each host.
    std::array<std::size_t, 2> checked;
  };
  for (const Case& one : {Case{"verb: send, size: 5, segments: 2, immediate: true", {0, 15 + 72}},
                          Case{"verb: send, size: 5, service: ud", {0, 15 + 72}},
                          Case{"verb: write, size: 5", {0, 15}},
                          Case{"verb: write, size: 5, service: uc", {0, 15 + 24}},
                          Case{"verb: read, size: 5, segments: 2", {15, 0}},
                          Case{"verb: fetch-add", {24, 8}}, Case{"verb: compare-swap", {24, 8}}}) {
    const Plan plan = plan_of(
        fmt::format("topology: {{kind: star, hosts: 2}}\nworkload: [{{kind: transfer, from: h0, "
                    "to: h1, count: 3, {}}}]",
                    one.keys));
    const runtime::Outcome outcome = simulate(plan.fabric);
    EXPECT_TRUE(collect(plan, outcome).succeeded) << one.keys;
    for (const std::size_t host : {0, 1}) {
      for (std::byte& byte :
           outcome.nodes[host].jobs[0].received.bytes().first(one.checked[host])) {
        const std::byte right =
            std::exchange(byte, byte == std::byte{1} ? std::byte{2} : std::byte{1});
        const Result result = collect(plan, outcome);
        ASSERT_FALSE(result.succeeded) << one.keys;
        EXPECT_EQ(result.findings.at(0).kind, "wrong-result");
        byte = right;
      }
    }
  }
}

// Eight operands below 2 and seven roundings of partial sums below 16 err by at most 7 * 2^-21.
TEST(Check, ResultsAreNearTheExactSumButSeldomEqualToIt) {
  constexpr std::size_t kElements = 5000;
  std::vector<double> exact(kElements);
  std::vector<float> values(kElements);
  for (std::uint32_t rank = 0; rank < 8; ++rank) {
    hostagent::fill_input(sharp::DataType::kFloat32, 1, Rank{rank}, Bytes{},
                          std::as_writable_bytes(std::span{values}));
    std::ranges::transform(exact, values, exact.begin(), std::plus<double>{});
  }
  for (const char* algorithm : {"ring", "sharp"}) {
    const Plan plan =
        plan_of(fmt::format("topology: {{kind: leaf-spine}}\nworkload: [{{kind: allreduce, size: "
                            "20000, algorithm: {}}}]",
                            algorithm));
    std::memcpy(values.data(), simulate(plan.fabric).nodes[5].jobs[0].received.data(), 20'000);
    std::size_t rounded = 0;
    for (std::size_t i = 0; i < kElements; ++i) {
      ASSERT_NEAR(values[i], exact[i], 7 * 0x1p-21);
      rounded += values[i] == exact[i] ? 0 : 1;
    }
    EXPECT_GT(rounded, kElements / 2);
  }
}

TEST(IdealTime, IsThatOfTheBestPathOverWhichAFlowIsSprayed) {
  int met = 0;
  for (int seed = 1; seed <= 16; ++seed) {
    const Result result =
        run(fmt::format("{{seed: {}, topology: {{kind: leaf-spine}}, switch: {{routing: spray}},"
                        "overrides: {{spine0: {{latency: 5us}}}},"
                        "workload: [{{kind: flow, from: h0, to: h4, size: 1024}}]}}",
                        seed));
    EXPECT_GE(*result.flows[0].completion_time, *result.flows[0].ideal_time) << seed;
    met += result.flows[0].completion_time == result.flows[0].ideal_time ? 1 : 0;
  }
  EXPECT_GT(met, 0);
}

TEST(IdealTime, CountsEveryPathIfEachPacketIsAFlowlet) {
  const Result result =
      run("{topology: {kind: leaf-spine, spines: 4, uplink: {rate: 10G}}, switch: {routing: "
          "flowlet, flowlet_gap: 0}, nic: {cc: none, recovery: selective},"
          "workload: [{kind: flow, from: h0, to: h4, size: 1MB}]}");
  // One uplink takes 800 us, and four take 200.
  EXPECT_LT(*result.flows[0].completion_time, microseconds(800));
  EXPECT_GT(*result.flows[0].ideal_time, microseconds(200));
  EXPECT_LE(*result.flows[0].ideal_time, *result.flows[0].completion_time);
}

TEST(IdealTime, LetsAShortLastPacketOvertake) {
  const Result result =
      run("{topology: {kind: leaf-spine}, nic: {mtu: 256, qps: 2, paths: planned},"
          "workload: [{kind: flow, from: h0, to: h4, size: 257}]}");
  const Time excess = *result.flows[0].completion_time - *result.flows[0].ideal_time;
  EXPECT_GE(excess, Time{});
  // The short packet has 4 bytes of payload, a RETH and 82 bytes more.
  EXPECT_LE(excess, time_to_send(Bytes{102}, gbps(100)));
}

TEST(PortSeries, HasAFrameThatBeginsJustBeforeAStepInThatStep) {
  const Result result =
      run("{topology: {kind: star, hosts: 2},"
          "workload: [{kind: flow, from: h0, to: h1, size: 4, start: 999.999ns}]}");
  const auto port = std::ranges::find(result.ports, "h0", &PortResult::node);
  ASSERT_NE(port, result.ports.end());
  ASSERT_EQ(result.step, microseconds(1));
  EXPECT_EQ(port->series.at(1).sent, Bytes{4 + 16 + 82});
}

TEST(EngineInASwitch, WaitsForRoomAtThePriorityOfItsOwnDscp) {
  const Result result =
      run("{topology: {kind: star, hosts: 4}, nic: {dscp: 28},"
          "switch: {buffer: 256KiB, dscp_map: [{dscp: 26, priority: 4}]},"
          "workload: [{kind: allreduce, algorithm: sharp, size: 256KiB}]}");
  EXPECT_TRUE(result.succeeded);
  EXPECT_EQ(result.totals.drops(), 0);
}

}  // namespace
}  // namespace weft::experiment
