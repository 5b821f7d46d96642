#include <gmock/gmock.h>

#include "tests/topologies/graph_queries.h"

namespace weft::topologies {
namespace {

using testing::ElementsAre;
using testing::Pair;

/// Along each dimension in turn, a ring's shells spread those so far.
std::vector<std::int64_t> shells_of_torus(const std::vector<std::int64_t>& lengths) {
  std::vector<std::int64_t> shells{1};
  for (const std::int64_t length : lengths) {
    std::vector<std::int64_t> spread(shells.size() + length / 2);
    for (std::int64_t step = 0; step < length; ++step) {
      for (std::size_t i = 0; i < shells.size(); ++i) {
        spread[i + std::min(step, length - step)] += shells[i];
      }
    }
    shells = std::move(spread);
  }
  return shells;
}

TEST(Torus, LooksTheSameFromEveryHost) {
  check_property([] {
    const std::vector lengths{pick(2, 5), pick(1, 5), pick(1, 5)};
    const Graph graph = Torus{lengths}.build();
    const NodeId host = node_id(pick(0, std::ssize(graph.names()) - 1));
    RC_ASSERT(shells_around(graph, host) == shells_of_torus(lengths));
    RC_ASSERT(std::ssize(graph.links(host)) == 6 - 2 * std::ranges::count(lengths, 1));
  });
}

TEST(Torus, OrdersItsDimensionsAndHasCredits) {
  const Graph graph = Torus{{3, 4}}.build();
  EXPECT_EQ(link_from(graph, "h0", "h2").precedence, 0);
  EXPECT_EQ(link_from(graph, "h0", "h9").precedence, 1);
  EXPECT_TRUE(link_from(graph, "h0", "h9").has_credits());
  const Graph ring = Ring{5, {.flow_control = FlowControl::kPfc}}.build();
  EXPECT_FALSE(link_from(ring, "h0", "h4").has_credits());
}

TEST(Torus, ATwistShortensTheDiameterToThreeHalvesOfTheShortLength) {
  for (const std::vector<std::int64_t>& lengths : {std::vector<std::int64_t>{4, 4, 8}, {4, 8, 8}}) {
    const Graph graph = Torus{lengths, true}.build();
    EXPECT_EQ(shells_around(graph, NodeId{}).size(), 1 + 6);
    EXPECT_EQ(shells_around(graph, NodeId{77}), shells_around(graph, NodeId{}));
  }
}

TEST(Torus, RewiringChangesOnlyTheCircuitsBetweenCubesAndAfterTheDelay) {
  const OpticalSwitches optical{
      {4, 4}, milliseconds(10), {{milliseconds(1), {4, 12}}, {milliseconds(20), {12, 4}}}};
  const Graph graph = Torus{.dimensions = {12, 4}, .optical = optical}.build();
  const auto corner = [&](Time time) { return peers_of(graph, "h0", time); };
  EXPECT_THAT(corner(milliseconds(1) - Time{1}),
              ElementsAre(Pair("h1", 1), Pair("h11", 1), Pair("h12", 1), Pair("h36", 1)));
  EXPECT_THAT(corner(milliseconds(1)), ElementsAre(Pair("h1", 1), Pair("h12", 1)));
  EXPECT_EQ(corner(milliseconds(11) - Time{1}), corner(milliseconds(1)));
  EXPECT_THAT(corner(milliseconds(11)),
              ElementsAre(Pair("h1", 1), Pair("h12", 1), Pair("h3", 1), Pair("h44", 1)));
  EXPECT_EQ(corner(milliseconds(30)), corner(Time{}));
  EXPECT_TRUE(link_from(graph, "h0", "h1").changes.empty());
}

TEST(Torus, IsATorusOfTheNewShapeAfterRewiring) {
  check_property([] {
    const std::vector cube{pick(1, 3), pick(1, 3)};
    const std::int64_t a = pick(2, 3);
    const std::int64_t b = pick(1, 3);
    const std::vector after{cube[0], cube[1] * a * b};
    const Graph graph = Torus{.dimensions = {cube[0] * a, cube[1] * b},
                              .optical = OpticalSwitches{cube, Time{5}, {{Time{1}, after}}}}
                            .build();
    const NodeId host = node_id(pick(0, std::ssize(graph.names()) - 1));
    RC_ASSERT(shells_around(graph, host, Time{6}) == shells_of_torus(after));
  });
}

TEST(UbMesh, IsAFullMeshAlongEachDimensionAtItsRate) {
  const Graph graph = UbMesh{{4, 3}, {gbps(400), gbps(50)}}.build();
  EXPECT_EQ(cables_in(graph), 12 * (3 + 2) / 2);
  EXPECT_THAT(shells_around(graph, NodeId{5}), ElementsAre(1, 3 + 2, 3 * 2));
  EXPECT_EQ(link_from(graph, "h5", "h7").rate, gbps(400));
  EXPECT_EQ(link_from(graph, "h5", "h9").rate, gbps(50));
  EXPECT_EQ(cables_in(Mesh{7}.build()), 7 * 6 / 2);
  EXPECT_EQ(peers_of(Bus{7}.build(), "bus0").size(), 7);
}

TEST(Dragonfly, JoinsEachTwoGroupsEquallyWithinTheRoutersPorts) {
  check_property([] {
    Dragonfly fly{2, pick(1, 5), pick(1, 3), pick(1, 4)};
    const std::int64_t ports = fly.routers_per_group * fly.global_links_per_router;
    fly.groups = pick(2, ports + 1);
    const Graph graph = fly.build();
    const auto group = [&](NodeId node) {
      return (number(node) - graph.hosts()) / fly.routers_per_group;
    };
    std::map<std::pair<std::size_t, std::size_t>, std::int64_t> ends;
    for (std::size_t router = graph.hosts(); router < graph.size(); ++router) {
      const auto& links = graph.links(node_id(router));
      RC_ASSERT(std::ssize(links) <
                fly.hosts_per_router + fly.routers_per_group + fly.global_links_per_router);
      for (const LinkPlan& link : links) {
        if (!graph.is_host(link.peer)) ++ends[{group(node_id(router)), group(link.peer)}];
      }
    }
    for (const auto& [pair, count] : ends) {
      RC_ASSERT(count == (pair.first == pair.second
                              ? fly.routers_per_group * (fly.routers_per_group - 1)
                              : ports / (fly.groups - 1)));
    }
    // Host, local, global, local, host.
    RC_ASSERT(shells_around(graph, NodeId{}).size() <= 6U);
    RC_ASSERT(is_in_one_piece(graph));
  });
}

TEST(Generators, RefuseHugeFabricsBeforeTheyBuildThem) {
  constexpr std::int64_t kMost = kMostPorts;
  for (const Topology& huge : std::vector<Topology>{
           RailOnly{{.servers = kMostNodes, .rails = 4096, .switches = {.radix = 64}}}, Mesh{kMost},
           Dragonfly{kMost, kMost, kMost, kMost}, Torus{std::vector<std::int64_t>(20, 2)}}) {
    EXPECT_EQ(key_refused_in(huge), "topology");
  }
  EXPECT_EQ(key_refused_in(UbMesh{std::vector(9, kMost)}), "topology.dimensions");
}

}  // namespace
}  // namespace weft::topologies
