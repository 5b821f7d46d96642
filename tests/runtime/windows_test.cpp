#include <gtest/gtest.h>

#include "core/errors.h"
#include "runtime/simulation.h"
#include "tests/runtime/toy_nodes.h"

namespace weft::runtime {
namespace {

ToyFabric pair_of_nodes(Time delay = microseconds(1)) {
  ToyFabric fabric{2};
  fabric.connect(0, 1, gbps(100), delay);
  return fabric;
}

Outlook busy_at(Time next) { return {.next = next, .horizon = next}; }

/// 84 bytes at 100 Gb/s.
constexpr Time kShortestFrame{6'720};

TEST(Windows, LastAsLongAsTheQuickestCrossing) {
  ToyFabric fabric{3};
  fabric.connect(0, 1, gbps(100), microseconds(3));
  fabric.connect(1, 2, gbps(100), microseconds(2));
  EXPECT_EQ(WindowRule{fabric.nodes()}.window_end(busy_at(microseconds(7))),
            microseconds(9) + kShortestFrame);
}

TEST(Windows, AreNeverEmpty) {
  EXPECT_EQ(WindowRule{pair_of_nodes(Time{}).nodes()}.window_end(busy_at({})), kShortestFrame);
}

TEST(Windows, NeverCrossACheckpoint) {
  const WindowRule rule{pair_of_nodes(milliseconds(5)).nodes()};
  EXPECT_EQ(rule.window_end(busy_at(microseconds(199))), microseconds(200));
  EXPECT_EQ(rule.window_end(busy_at(microseconds(200))), microseconds(300));
}

TEST(EndRule, EndsWhenNoEventIsLeft) {
  const Outlook drained{.horizon = microseconds(42)};
  EXPECT_EQ(WindowRule{pair_of_nodes().nodes()}.window_end(drained), std::nullopt);
  EXPECT_EQ(WindowRule::stop_time(drained), microseconds(42));
}

TEST(EndRule, GivesHousekeepingTwoOfTheLongestPausesAndThenTheNextCheckpoint) {
  // 65,535 quanta of 512 bits at 100 Gb/s are 335.5 us; with the delay, twice that is 673 us.
  const WindowRule rule{pair_of_nodes().nodes()};
  EXPECT_TRUE(rule.window_end({.next = microseconds(699), .horizon = microseconds(26)}));
  EXPECT_FALSE(rule.window_end({.next = microseconds(700), .horizon = microseconds(26)}));
  EXPECT_TRUE(rule.window_end({.next = microseconds(700), .horizon = microseconds(27)}));
}

TEST(EndRule, RefusesARunThatWouldOverflowTime) {
  const WindowRule rule{pair_of_nodes().nodes()};
  EXPECT_THROW((void)rule.window_end(busy_at(seconds(std::int64_t{51} * 24 * 3600))), InputError);
}

TEST(Simulation, EndsAtACheckpointThoughHousekeepingGoesOn) {
  const ToyFabric fabric = pair_of_nodes();
  Time stopped;
  const Script sender{
      .on_start = [](NodeContext& node) { node.send(PortId{0}, toy_frame(), microseconds(2)); }};
  const Script ticker{
      .on_start = [](NodeContext& node) { node.set_timer({}, {.housekeeping = true}); },
      .on_timer = [](NodeContext& node,
                     Timer timer) { node.set_timer(node.now() + microseconds(30), timer); },
      .on_finish = [&](NodeContext& node, Time) { stopped = node.now(); }};
  const std::array nodes{SimulatedNode{fabric.nodes()[0], ScriptedNode::following(sender)},
                         SimulatedNode{fabric.nodes()[1], ScriptedNode::following(ticker)}};
  EXPECT_EQ(simulate(nodes).end, microseconds(2));
  EXPECT_EQ(stopped, microseconds(700));
}

}  // namespace
}  // namespace weft::runtime
