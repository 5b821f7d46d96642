#include "runtime/division.h"

#include <gmock/gmock.h>

#include <mutex>
#include <set>
#include <thread>

#include "runtime/simulation.h"
#include "tests/runtime/toy_nodes.h"

namespace weft::runtime {
namespace {

/// Hosts 0 to 7 in pairs under leaves 8 to 11, under spines 12 and 13.
ToyFabric toy_leaf_spine() {
  ToyFabric fabric{14};
  for (std::size_t host = 0; host < 8; ++host) fabric.connect(host, 8 + host / 2);
  for (std::size_t link = 0; link < 8; ++link) fabric.connect(8 + link / 2, 12 + link % 2);
  return fabric;
}

std::vector<std::uint32_t> halves_with_work_on(std::initializer_list<std::uint32_t> hosts) {
  std::vector<NodeId> busy;
  for (const std::uint32_t host : hosts) busy.push_back(NodeId{host});
  return divide(toy_leaf_spine().nodes(), busy, 1, 2).parts;
}

TEST(Division, KeepsLeavesWithTheirHostsAndSharesTheSpinesOut) {
  EXPECT_THAT(halves_with_work_on({0, 1, 2, 3, 4, 5, 6, 7}),
              testing::ElementsAre(0, 0, 0, 0, 1, 1, 1, 1, 0, 0, 1, 1, 0, 1));
}

TEST(Division, SharesOutTheHostsThatHaveWork) {
  const auto parts = halves_with_work_on({0, 1, 2, 3});
  EXPECT_THAT(std::span{parts}.first(4), testing::ElementsAre(0, 0, 1, 1));
  EXPECT_THAT(std::span{parts}.subspan(8, 2), testing::ElementsAre(0, 1));
}

TEST(Simulation, RunsEachPartOnAThreadOfItsOwn) {
  const ToyFabric fabric = toy_leaf_spine();
  std::mutex mutex;
  std::set<std::thread::id> threads;
  const Script script{.on_start = [&](NodeContext& /*node*/) {
    const std::scoped_lock lock{mutex};
    threads.insert(std::this_thread::get_id());
  }};
  std::vector<SimulatedNode> nodes;
  for (const NodePlan& plan : fabric.plans)
    nodes.push_back({&plan, ScriptedNode::following(script)});
  simulate(fabric.divided(3), nodes);
  EXPECT_EQ(threads.size(), 3);
}

TEST(Simulation, PassesOnWhatANodeThrowsOnAnyThread) {
  const ToyFabric fabric = toy_leaf_spine();
  const Script ticking{
      .on_start = [](NodeContext& node) { node.set_timer({}, {}); },
      .on_timer = [](NodeContext& node,
                     Timer timer) { node.set_timer(node.now() + microseconds(1), timer); }};
  const auto fail = [](auto&&... /*event*/) { throw std::range_error("no"); };
  for (const Script& failing :
       {Script{.on_start = fail}, Script{.on_start = ticking.on_start, .on_timer = fail}}) {
    for (const NodeId culprit : {NodeId{0}, NodeId{13}}) {
      std::vector<SimulatedNode> nodes;
      for (const NodePlan& plan : fabric.plans) {
        nodes.push_back({&plan, ScriptedNode::following(plan.id == culprit ? failing : ticking)});
      }
      EXPECT_THROW(simulate(fabric.divided(3), nodes), std::range_error);
    }
  }
}

}  // namespace
}  // namespace weft::runtime
