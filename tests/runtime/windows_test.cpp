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

SideOutlooks busy_at(Time first, Time second) {
  return {{.next = first, .horizon = first}, {.next = second}};
}

/// Where the window ends if both sides have an event at `next`.
Time end_from(const ToyFabric& fabric, Time next) {
  return WindowRule::of(fabric.nodes()).next_window(busy_at(next, next)).value().end;
}

/// 84 bytes at 100 Gb/s.
constexpr Time kShortestFrame{6'720};
constexpr Time kCrossing = microseconds(1) + kShortestFrame;

TEST(Windows, LastAsLongAsTheQuickestCrossing) {
  ToyFabric fabric{3};
  fabric.connect(0, 1, gbps(100), microseconds(3));
  fabric.connect(1, 2, gbps(100), microseconds(2));
  EXPECT_EQ(end_from(fabric, microseconds(7)), microseconds(9) + kShortestFrame);
}

TEST(Windows, AreNeverEmpty) { EXPECT_EQ(end_from(pair_of_nodes(Time{}), {}), kShortestFrame); }

TEST(Windows, NeverCrossACheckpoint) {
  EXPECT_EQ(end_from(pair_of_nodes(milliseconds(5)), microseconds(199)), microseconds(200));
  EXPECT_EQ(end_from(pair_of_nodes(milliseconds(5)), microseconds(200)), microseconds(300));
}

TEST(Windows, LetTheSideThatIsBehindRunUntilTheOtherCouldReachIt) {
  const WindowRule rule = WindowRule::of(pair_of_nodes().nodes());
  EXPECT_EQ(rule.next_window(busy_at(nanoseconds(400), {})),
            (Window{nanoseconds(400) + kCrossing, Side::kSecond}));
  // An idle side can only answer.
  EXPECT_EQ(rule.next_window(busy_at({}, kNever)), (Window{kCrossing * 2, Side::kFirst}));
}

TEST(Windows, HaveOneSideWhereTheLinksMakeAnOddRing) {
  ToyFabric fabric{3};
  fabric.connect(0, 1);
  fabric.connect(1, 2);
  EXPECT_EQ(sides_of(fabric.nodes()), (std::vector{Side::kFirst, Side::kSecond, Side::kFirst}));
  fabric.connect(2, 0);
  EXPECT_EQ(sides_of(fabric.nodes()), std::vector(3, Side::kFirst));
  EXPECT_EQ(WindowRule::of(fabric.nodes()).next_window(busy_at({}, kNever)), Window{kCrossing});
}

TEST(EndRule, EndsWhenNoEventIsLeft) {
  const Outlook drained{.horizon = microseconds(42)};
  EXPECT_EQ(WindowRule::of(pair_of_nodes().nodes()).next_window({drained}), std::nullopt);
  EXPECT_EQ(WindowRule::stop_time(drained), microseconds(42));
}

TEST(EndRule, GivesHousekeepingTwoOfTheLongestPausesAndThenTheNextCheckpoint) {
  // 65,535 quanta of 512 bits at 100 Gb/s are 335.5 us; with the delay, twice that is 673 us.
  const WindowRule rule = WindowRule::of(pair_of_nodes().nodes());
  EXPECT_TRUE(rule.next_window({{.next = microseconds(699), .horizon = microseconds(26)}}));
  EXPECT_FALSE(rule.next_window({{.next = microseconds(700), .horizon = microseconds(26)}}));
  EXPECT_TRUE(rule.next_window({{.next = microseconds(700)}, {.horizon = microseconds(27)}}));
}

TEST(EndRule, RefusesARunThatWouldOverflowTime) {
  EXPECT_THROW(end_from(pair_of_nodes(), seconds(std::int64_t{51} * 24 * 3600)), InputError);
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
  EXPECT_EQ(simulate(fabric.divided(), nodes)->end, microseconds(2));
  EXPECT_EQ(stopped, microseconds(700));
}

}  // namespace
}  // namespace weft::runtime
