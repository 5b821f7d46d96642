/// Flapping, corruption and the faults of NICs, in whole runs.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/experiment/input_error.h"
#include "tests/experiment/runs.h"
#include "tests/property.h"

namespace weft::experiment {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// A flow from h0 to h1 through one switch, at 100 Gb/s with 1 us to a link.
std::string faulty_star(std::string_view faults, std::string_view flow = "size: 4MiB",
                        std::string_view nic = "cc: none") {
  return fmt::format(
      "{{topology: {{kind: star, hosts: 3}}, nic: {{{}}}, faults: [{}],\n"
      "workload: [{{kind: flow, from: h0, to: h1, {}}}]}}",
      nic, faults, flow);
}

LaneReport lane_from(const Result& result, std::string_view node, int priority = 3) {
  for (const PortResult& port : result.ports) {
    if (port.node == node && number(port.lane.priority) == priority) return port.lane;
  }
  return {};
}

std::int64_t corrupted_in(const Result& result) {
  std::int64_t sum = 0;
  for (const PortResult& port : result.ports) sum += port.lane.corrupted;
  return sum;
}

/// A byte takes 80 ps. A write's first frame has 4194 on the wire, its others 4178, and an ACK 86.
constexpr Time kFirstFrameThere = (Time{std::int64_t{4194} * 80} + microseconds(1)) * 2;
constexpr Time kLastAckBack = (Time{std::int64_t{86} * 80} + microseconds(1)) * 2;
constexpr std::int64_t kWireBytesOf4MiB = 1024 * 4178 + 16 * 16;

TEST(SlowReceiver, TakesTheFlowInAtItsRateAndPausesWithoutLoss) {
  const Result result = run(faulty_star("{node: h1, drain: 10Gbps}"));
  EXPECT_TRUE(result.succeeded);
  EXPECT_EQ(result.flows[0].completion_time,
            kFirstFrameThere + Time{kWireBytesOf4MiB * 800} + kLastAckBack);
  EXPECT_EQ(result.totals.drops(), 0);
  EXPECT_GT(lane_from(result, "h1").pauses_sent, 10);
}

TEST(SlowReceiver, KnowsItsDataAndItsAcksByTheNicsOwnDscps) {
  // By their top three bits, the data would be at the lossy priority 1 and ACKs would wait.
  const auto run_with = [](std::string_view faults) {
    return run(fmt::format(
        "{{topology: {{kind: star, hosts: 3}}, nic: {{cc: none, dscp: 10, control_dscp: 40}}, "
        "switch: {{dscp_map: [{{dscp: 10, priority: 3}}, {{dscp: 40, priority: 6}}]}}, faults: "
        "[{}], workload: [{{kind: flow, from: h0, to: h1, size: 4MiB}}]}}",
        faults));
  };
  const Result result = run_with("{node: h1, drain: 10Gbps}, {node: h0, drain: 1Mbps}");
  EXPECT_EQ(result.flows[0].completion_time,
            kFirstFrameThere + Time{kWireBytesOf4MiB * 800} + kLastAckBack);
  EXPECT_EQ(result.totals.drops(), 0);

  const Result lossy = run_with("{node: h1, loss: 0.05, corruption: 0.05}");
  EXPECT_GT(lossy.totals.link_drops, 0);
  for (const PortResult& port : lossy.ports) {
    EXPECT_THAT(number(port.lane.priority), testing::AnyOf(3, 6)) << port.node;
  }
}

TEST(SlowReceiver, SendsNoPauseWhileItsBufferHasRoom) {
  const Result result = run(faulty_star("{node: h1, drain: 10Gbps, buffer: 8MiB}"));
  EXPECT_EQ(result.totals.pause_frames, 0);
  EXPECT_EQ(result.flows[0].completion_time,
            kFirstFrameThere + Time{kWireBytesOf4MiB * 800} + kLastAckBack);
}

TEST(SlowReceiver, DropsWhatItsBufferCannotHoldOfALossyPriority) {
  // All 16 frames come before the first has been drained, and 16KiB hold three of them.
  const Result result = run(faulty_star("{node: h1, drain: 1Gbps, buffer: 16KiB}",
                                        "size: 64KiB, priority: 0", "cc: none, retries: 0"));
  EXPECT_EQ(result.totals.pause_frames, 0);
  EXPECT_EQ(result.totals.data_packets, 3);
  EXPECT_EQ(result.totals.buffer_drops, 13);
  EXPECT_EQ(lane_from(result, "h1", 0).buffer_drops, 13);
}

TEST(SlowReceiver, CatchesUpAtOnceWhenTheFaultEnds) {
  const Result result = run(faulty_star(
      "{node: h1, drain: 1Mbps}, {at: 50us, node: h1, drain: unlimited}", "size: 64KiB"));
  EXPECT_EQ(result.flows[0].completion_time, microseconds(50) + kLastAckBack);
}

TEST(SlowReceiver, DoesNotSlowWhatItSends) {
  EXPECT_EQ(times_of(run(faulty_star("{node: h0, drain: 1Mbps}"))), times_of(run(faulty_star(""))));
}

TEST(StuckNic, HoldsAFlowUntilItsResumeFrameHasArrived) {
  const Result result = run(faulty_star(
      "{node: h1, pause: forever}, {at: 1ms, node: h1, pause: off}", "size: 4KiB, start: 10us"));
  const Time resume = Time{std::int64_t{84} * 80} + microseconds(1);
  EXPECT_EQ(result.flows[0].completion_time,
            microseconds(990) + resume + kFirstFrameThere / 2 + kLastAckBack);
  // 65535 quanta last 335.5 us, and are renewed at half of that.
  EXPECT_EQ(result.totals.pause_frames, 6);
  EXPECT_EQ(result.totals.resume_frames, 1);
}

TEST(StuckNic, PausesAgainWhenItsLinkComesBack) {
  const Result result = run(faulty_star(
      "{node: h1, pause: forever}, {at: 10us, node: h1, flap: {down: 5us, up: 1us, times: 1}}",
      "size: 4KiB, start: 20us"));
  EXPECT_EQ(result.totals.data_packets, 0);
}

TEST(StuckNic, EndsTheRunThatItBlocksAndSparesLossyPriorities) {
  const Result blocked = run(faulty_star("{at: 20us, node: h1, pause: forever}"));
  EXPECT_FALSE(blocked.succeeded);
  EXPECT_EQ(blocked.totals.link_drops + blocked.totals.buffer_drops, 0);
  EXPECT_TRUE(std::ranges::any_of(
      blocked.ports, [](const PortResult& port) { return port.peer == "h1" && port.lane.stuck; }));
  EXPECT_TRUE(run(faulty_star("{node: h1, pause: forever}", "size: 1MB, priority: 0")).succeeded);
}

TEST(Flap, IsARowOfOutagesAtBothEndsAndKeepsLaterFaults) {
  const Plan plan =
      plan_of(faulty_star("{at: 5us, node: h1, loss: 0.5, flap: {down: 10us, up: 90us, times: 2}},"
                          "{at: 50us, node: h1, loss: 0}"));
  for (const LinkPlan& link :
       {plan.fabric.hosts[1].node.links[0], plan.fabric.switches[0].node.links[1]}) {
    std::vector<std::tuple<std::int64_t, bool, double>> changes;
    changes.reserve(link.changes.size());
    for (const LinkChange& change : link.changes) {
      changes.emplace_back(change.at / microseconds(1), change.up, change.loss);
    }
    EXPECT_THAT(changes, ElementsAre(std::tuple{5, false, 0.5}, std::tuple{15, true, 0.5},
                                     std::tuple{50, true, 0}, std::tuple{105, false, 0},
                                     std::tuple{115, true, 0}));
  }
}

TEST(Flap, EndsOnTheLinksThatALaterFaultTakesDownOrUp) {
  const Plan plan = plan_of(
      "{topology: {kind: leaf-spine, leaves: 2, spines: 2}, faults: ["
      "{at: 120us, link: [leaf0, spine0], state: down},"
      "{at: 5us, node: spine0, flap: {down: 10us, up: 90us, times: 3}}]}");
  std::vector<std::vector<std::int64_t>> ups;
  for (const auto& each : plan.fabric.switches) {
    for (const LinkPlan& link : each.node.links) {
      if (link.changes.empty()) continue;
      ups.emplace_back();
      for (const LinkChange& change : link.changes) {
        if (change.up) ups.back().push_back(change.at / microseconds(1));
      }
    }
  }
  // Both ends of the link to leaf0, and of that to leaf1.
  EXPECT_THAT(ups,
              testing::UnorderedElementsAre(ElementsAre(15, 115), ElementsAre(15, 115),
                                            ElementsAre(15, 115, 215), ElementsAre(15, 115, 215)));
}

TEST(Flap, LosesTheFramesWhoseFlightOverlapsAnOutage) {
  // Datagrams of 1250 bytes on the wire leave every 100 ns, and each flies for 1.1 us.
  const Result result = run(
      "{topology: {kind: star, hosts: 2}, nic: {cc: none}, workload: [{kind: transfer, from: h0, "
      "to: h1, service: ud, size: 1160, count: 1000}], faults: [{at: 10050ns, node: h0, flap: "
      "{down: 5us, up: 15us, times: 4}}]}");
  EXPECT_EQ(result.totals.link_drops, 4 * (5000 + 1100) / 100);
}

TEST(Corruption, CrossesTheSwitchAndIsRefusedByTheReceiver) {
  const Result result = run(
      "{topology: {kind: star, hosts: 2}, workload: [{kind: transfer, from: h0, to: h1, service: "
      "ud, size: 256, count: 4000}], faults: [{node: h0, corruption: 0.1}]}");
  const std::int64_t damaged = lane_from(result, "h0").corrupted;
  EXPECT_NEAR(static_cast<double>(damaged), 400, 76);  // Four standard deviations.
  EXPECT_EQ(result.totals.rejections.bad_icrc, damaged);
  EXPECT_EQ(result.totals.data_packets, 4000 - damaged);
  EXPECT_EQ(result.totals.link_drops, 0);
  EXPECT_EQ(result.totals.packet_hops, 8000);
}

TEST(Corruption, ASecondHitDoesNotMendTheFirst) {
  const Result result = run(
      "{topology: {kind: star, hosts: 2}, workload: [{kind: transfer, from: h0, to: h1, service: "
      "ud, size: 0, count: 500}], faults: [{node: h0, corruption: 1}, {node: h1, corruption: 1}]}");
  EXPECT_EQ(corrupted_in(result), 1000);
  EXPECT_EQ(result.totals.rejections.bad_icrc, 500);
}

TEST(Faults, NoMixDeliversWrongDataOrDependsOnThePayload) {
  std::int64_t corrupted = 0;
  check_property(
      [&](std::uint32_t seed) {
        Random random{seed};
        const std::string keys = fmt::format(
            "seed: {}, topology: {{kind: leaf-spine, hosts_per_leaf: 2}}, nic: {{timeout: 200us, "
            "retries: 100}}, workload: [{{kind: permutation, size: 100KB}}, {{kind: allreduce, "
            "algorithm: {}, size: 32KiB}}], faults: [{{node: spine0, corruption: 0.03}}, {{node: "
            "h0, drain: {}, buffer: {}}}, {{at: {}us, node: h2, pause: forever}}, {{at: 300us, "
            "node: h2, pause: off}}, {{at: {}us, node: {}, flap: {{down: 3us, up: 20us}}}}]",
            seed, pick(random, {"ring", "sharp"}), pick(random, {"5G", "40G", "200G"}),
            pick(random, {"8KiB", "auto"}), random.below(20), random.below(20),
            pick(random, {"h0", "h2", "spine1"}));
        const Result result = run("{" + keys + "}");
        RC_ASSERT(result.succeeded);
        RC_ASSERT(times_of(result) == times_of(run("{payload: none, " + keys + "}")));
        corrupted += corrupted_in(result);
      },
      12);
  EXPECT_GT(corrupted, 0);
}

TEST(Faults, ThatCannotHappenAreRefusedWithAFix) {
  const auto refusal = [](std::string_view fault) {
    return input_error_of([&] { plan_of(faulty_star(fault)); });
  };
  EXPECT_THAT(refusal("{node: h1, state: up, flap: {down: 1us, up: 1us}}"),
              HasSubstr("remove one"));
  EXPECT_THAT(refusal("{node: h1, flap: {down: 3600s, up: 3600s, times: 13}}"),
              HasSubstr("lower `times`"));
  EXPECT_THAT(refusal("{node: h1, buffer: 1MB}"), HasSubstr("drain: 10Gbps"));
  EXPECT_THAT(input_error_of([] {
                plan_of("{topology: {kind: leaf-spine}, faults: [{link: [h0, leaf0], drain: 1G}]}");
              }),
              HasSubstr("name its host"));
  EXPECT_THAT(input_error_of([] {
                plan_of("{topology: {kind: leaf-spine}, faults: [{node: leaf0, drain: 1G}]}");
              }),
              HasSubstr("is a switch"));
  EXPECT_THAT(input_error_of([] {
                plan_of(
                    "{topology: {kind: star, hosts: 2}, switch: {pfc: false}, faults: [{node: h0, "
                    "pause: forever}]}");
              }),
              HasSubstr("turn switch.pfc on"));
}

/// At 5G a pause lasts 6.7 ms and is renewed at half of that. At 100G it lasts 0.3 ms.
TEST(RateFault, APauseHoldsThoughTheRateRisesDuringItsFlight) {
  for (int at = 30; at < 45; ++at) {
    const Result result = run(fmt::format(
        "{{topology: {{kind: star, hosts: 2}}, switch: {{pfc: {{xoff: 14KB}}}}, nic: {{cc: none}},"
        "workload: [{{kind: flow, from: h0, to: h1, size: 200KB}}], faults: [{{node: h1, rate: "
        "100M}}, {{node: h0, rate: 5G}}, {{node: h0, at: {}us, rate: 100G}}]}}",
        at));
    EXPECT_GT(result.totals.pause_frames, 0) << at;
    EXPECT_EQ(result.totals.drops(), 0) << at;
  }
}

TEST(StuckNic, ItsPausesCountOnlyUntilTheRunsEnd) {
  const Result result =
      run(faulty_star("{node: h2, pause: forever}, {at: 1ms, node: h2, pause: off},"
                      "{at: 2ms, node: h2, pause: forever}",
                      "size: 100KB"));
  const auto port = std::ranges::find(result.ports, "h2", &PortResult::peer);
  ASSERT_NE(port, result.ports.end());
  // The first pause frame takes 84 bytes at 100G, and the cable.
  EXPECT_EQ(port->lane.paused, result.simulated - Time{6720} - microseconds(1));
}

/// The link that comes up at 2 us shortens the way by 20 us, while datagrams leave for 8.
TEST(Faults, DatagramsThatANewRouteReordersAreRightButAWrongByteIsNot) {
  const Plan plan = plan_of(R"(
topology:
  kind: custom
  hosts: [h0, h1]
  switches: [a, b, far]
  links: [{ends: [h0, a]}, {ends: [h1, b]}, {ends: [a, b]}, {ends: [a, far], delay: 20us},
          {ends: [far, b]}]
switch: {reconvergence: 0}
workload: [{kind: transfer, from: h0, to: h1, service: ud, size: 1000, count: 100, immediate: true}]
faults: [{link: [a, b], state: down}, {at: 2us, link: [a, b], state: up}]
)");
  const runtime::Outcome outcome = simulate(plan.fabric);
  EXPECT_TRUE(collect(plan, outcome).succeeded);
  outcome.nodes[1].jobs[0].received.bytes()[5000] ^= std::byte{1};
  EXPECT_FALSE(collect(plan, outcome).succeeded);
}

}  // namespace
}  // namespace weft::experiment
