/// Rails, scale-up networks and PCIe trees.
#include <gmock/gmock.h>

#include "tests/topologies/graph_queries.h"
#include "topologies/paths.h"

namespace weft::topologies {
namespace {

using testing::ElementsAre;
using testing::Pair;
using testing::UnorderedElementsAre;

std::int64_t nodes_in_role(const Graph& graph, Role role) {
  std::int64_t count = 0;
  for (std::size_t node = 0; node < graph.size(); ++node) {
    count += graph.role(node_id(node)) == role ? 1 : 0;
  }
  return count;
}

Rails rails_of(std::int64_t servers, std::int64_t rails, std::int64_t radix = 64) {
  return {.servers = servers, .rails = rails, .switches = {.radix = radix}};
}

/// Four GPUs and two NICs on two sockets.
Rails pcie_servers(std::int64_t servers) {
  Rails settings = rails_of(servers, 4);
  settings.pcie.generation = 4;
  settings.pcie.tree = {
      {.name = "cpu0", .nvme = 1},
      {.name = "sw", .under = "bridge", .generation = 6, .lanes = 8, .gpus = {0, 1}, .nics = {1}},
      {.name = "bridge", .is = PcieNodeKind::kHostBridge, .under = "cpu0"},
      {.name = "cpu1", .gpus = {2, 3}, .nics = {0}}};
  return settings;
}

TEST(Rails, HaveThePublishedCountsAt32768Gpus) {
  const Graph clos = RailOptimized{rails_of(128, 256)}.build();
  EXPECT_EQ(nodes_in_role(clos, Role::kSwitch), 2560);
  EXPECT_EQ(2 * cables_in(clos), 196'608);
  const Graph only = RailOnly{rails_of(128, 256)}.build();
  EXPECT_EQ(nodes_in_role(only, Role::kSwitch), 1536);
  EXPECT_EQ(2 * cables_in(only), 131'072);
}

TEST(Rails, PutTheNthGpuOfEachServerOnTheNthRail) {
  const Graph graph = RailOnly{rails_of(3, 4)}.build();
  EXPECT_THAT(peers_of(graph, "rail1"),
              UnorderedElementsAre(Pair("h1", 1), Pair("h5", 1), Pair("h9", 1)));
  EXPECT_THAT(peers_of(graph, "h6"), ElementsAre(Pair("rail2", 1), Pair("s1-nvswitch", 1)));
  EXPECT_EQ(graph.info(NodeId{6}).server, 1);
  EXPECT_EQ(graph.info(NodeId{6}).rail, 2);
  EXPECT_EQ(graph.servers()[2].first_host, NodeId{8});
  EXPECT_EQ(nodes_in_role(RailOptimized{rails_of(1, 4)}.build(), Role::kSwitch), 0);
}

void assert_even_and_within_radix(const Graph& graph, NodeId node, std::int64_t radix) {
  // Switches are numbered tier by tier, upwards.
  std::map<NodeId, std::int64_t> above;
  std::int64_t down = 0;
  for (const LinkPlan& link : graph.links(node)) ++(link.peer > node ? above[link.peer] : down);
  RC_ASSERT(std::ssize(graph.links(node)) <= radix);
  for (const auto& [peer, count] : above) {
    RC_ASSERT(count == above.begin()->second);
    RC_ASSERT(count * std::ssize(above) >= down);
  }
}

TEST(Rails, OfAnySizeAreConnectedEvenUntaperedAndWithinTheRadix) {
  check_property([] {
    Rails settings = rails_of(pick(2, 70), pick(1, 9), pick(4, 24));
    settings.storage.servers = pick(0, 2);
    const bool joined = pick(0, 1) == 1;
    const Graph graph = settings.build_rails(joined);
    RC_ASSERT(is_in_one_piece(graph));
    for (std::size_t node = 0; node < graph.size(); ++node) {
      if (graph.role(node_id(node)) != Role::kSwitch) continue;
      assert_even_and_within_radix(graph, node_id(node), settings.switches.radix);
    }
    const auto reach = reach_to(graph, NodeId{}, {.among = Role::kSwitch});
    for (std::int64_t host = 0; host < settings.servers * settings.rails; ++host) {
      RC_ASSERT((reach[host].distance != kUnreachable) == (joined || host % settings.rails == 0));
    }
  });
}

TEST(Rails, StayBelowTheCoreWhereAPodCanHoldThem) {
  // Three leaves to a rail, and room for four in a pod.
  const Graph graph = RailOptimized{rails_of(12, 4, 8)}.build();
  for (const char* rail : {"rail0", "rail1", "rail2", "rail3"}) {
    const auto last_spine = [&](const char* leaf) {
      return links_at(graph, std::string{rail} + leaf).back().peer;
    };
    EXPECT_EQ(last_spine("-leaf0"), last_spine("-leaf2"));
  }
}

TEST(Rails, TaperAsTheLeavesAreToldTo) {
  Rails settings = rails_of(96, 8);
  settings.switches.servers_per_leaf = 48;
  settings.switches.uplinks_per_leaf = 16;
  const Graph graph = RailOptimized{settings}.build();
  EXPECT_EQ(nodes_in_role(graph, Role::kSwitch), 16 + 16 * 16 / 64);
  EXPECT_EQ(cables_in(graph), 96 * 8 + 16 * 16);
  settings.switches.uplinks_per_leaf = 17;
  EXPECT_EQ(key_refused_in(RailOptimized{settings}), "topology.uplinks_per_leaf");
}

TEST(Rails, CrossWhereTheyAreToldTo) {
  for (Rails settings : {rails_of(2, 4), pcie_servers(2)}) {
    settings.scale_up = {.shape = ScaleUpShape::kTorus, .dimensions = {2, 2}};
    const auto precedences = [&] {
      const Graph graph = RailOnly{settings}.build();
      return std::vector<int>{links_at(graph, "h0").front().precedence,
                              link_from(graph, "h0", "h1").precedence,
                              link_from(graph, "h0", "h2").precedence};
    };
    EXPECT_THAT(precedences(), ElementsAre(0, 1, 2));
    settings.cross_at = CrossAt::kSource;
    EXPECT_THAT(precedences(), ElementsAre(2, 0, 1));
  }
}

TEST(ScaleUp, GivesEachGpuItsWholeRateInEveryShape) {
  using enum ScaleUpShape;
  for (const ScaleUp& network :
       {ScaleUp{.links = 18}, ScaleUp{.shape = kFullMesh, .links = 14}, ScaleUp{.shape = kCubeMesh},
        ScaleUp{.shape = kCubeMesh, .links = 4},
        ScaleUp{.shape = kTorus, .dimensions = {4, 1, 2}}}) {
    Rails settings = rails_of(1, 8);
    settings.scale_up = network;
    settings.scale_up.rate = gbps(840);
    const Graph graph = RailOnly{settings}.build();
    for (std::size_t gpu = 0; gpu < 8; ++gpu) {
      Rate sum;
      for (const LinkPlan& link : graph.links(node_id(gpu))) sum += link.rate;
      EXPECT_EQ(sum, gbps(840)) << name_of(network.shape);
    }
  }
}

TEST(ScaleUp, PairsShareTheRateOfTheBusiestGpu) {
  Rails settings = rails_of(1, 3);
  settings.scale_up = {.shape = ScaleUpShape::kPairs, .pairs = {{{0, 1}, 2}, {{2, 1}, 1}}};
  const Graph graph = RailOnly{settings}.build();
  EXPECT_EQ(link_from(graph, "h0", "h1").rate, gbps(2400));
  EXPECT_EQ(link_from(graph, "h1", "h2").rate, gbps(1200));
}

TEST(ScaleUp, ASecondLevelJoinsTheServersOfADomain) {
  Rails settings = rails_of(5, 8);
  settings.scale_up = {.links = 18, .switches = 4, .across = ScaleUpDomain{2, 72, 36}};
  const Graph graph = RailOnly{settings}.build();
  EXPECT_THAT(peers_of(graph, "domain1-nvswitch"),
              ElementsAre(Pair("s2-nvswitch", 72), Pair("s3-nvswitch", 72)));
  EXPECT_EQ(links_at(graph, "domain1-nvswitch").front().rate, gbps(200) * 72);
  EXPECT_EQ(graph.info(graph.find("domain1-nvswitch").value()).chips, 36);
  EXPECT_EQ(nodes_in_role(graph, Role::kScaleUpSwitch), 5 + 2);
}

TEST(Pcie, RateIsTransferRateTimesLanesTimesEncoding) {
  EXPECT_EQ(pcie_rate(1, 4), gbps(8));
  EXPECT_EQ(pcie_rate(2, 16), gbps(64));
  EXPECT_NEAR(in_gbps(pcie_rate(3, 16)) / 8, 15.754, 0.001);
  EXPECT_NEAR(in_gbps(pcie_rate(4, 16)) / 8, 31.508, 0.001);
  EXPECT_NEAR(in_gbps(pcie_rate(5, 16)) / 8, 63.015, 0.001);
  EXPECT_EQ(pcie_rate(6, 16), gbps(64 * 16 * 236 / 256));
}

TEST(Pcie, BuildsTheTreeInEachServerWithARailForEachNic) {
  Rails settings = pcie_servers(2);
  settings.pcie.gpudirect_rdma = false;
  settings.storage.servers = 1;
  const Graph graph = RailOnly{settings}.build();
  EXPECT_THAT(peers_of(graph, "s1-cpu0"), ElementsAre(Pair("s1-bridge", 1), Pair("s1-cpu1", 1),
                                                      Pair("s1-mem0", 1), Pair("s1-nvme0", 1)));
  EXPECT_THAT(peers_of(graph, "rail1"),
              ElementsAre(Pair("s0-nic1", 1), Pair("s1-nic1", 1), Pair("storage0", 1)));
  EXPECT_EQ(nodes_in_role(graph, Role::kSwitch), 2);
  EXPECT_EQ(graph.endpoints(), 2 * (4 + 1 + 2) + 1);
  EXPECT_EQ(link_from(graph, "s1-sw", "s1-bridge").protocol, Protocol::kPcieFlits);
  EXPECT_EQ(link_from(graph, "s1-sw", "s1-bridge").rate, pcie_rate(6, 8));
  EXPECT_EQ(link_from(graph, "s1-sw", "h5").rate, pcie_rate(4, 16));
  EXPECT_EQ(link_from(graph, "s1-cpu0", "s1-bridge").protocol, Protocol::kCoherent);
  EXPECT_EQ(link_from(graph, "s1-cpu0", "s1-nvme0").rate, pcie_rate(4, 4));
  EXPECT_EQ(link_from(graph, "s1-cpu0", "s1-nvme0").delay * 2, microseconds(100));
  EXPECT_FALSE(graph.servers()[1].gpudirect_rdma);
  EXPECT_TRUE(graph.servers()[1].gpudirect_storage);
}

TEST(Pcie, BoardsTakeTheNextDevicesAndShareNoSocketLink) {
  Rails settings = rails_of(1, 6);
  settings.pcie = {.c2c = CpuLink{}, .boards = 3, .tree = {{"cpu", {}, {}, {}, {}, {0, 1}, {0}}}};
  const Graph graph = RailOnly{settings}.build();
  EXPECT_THAT(peers_of(graph, "s0-b2-cpu"),
              ElementsAre(Pair("h4", 1), Pair("h5", 1), Pair("s0-mem2", 1), Pair("s0-nic2", 1)));
  EXPECT_EQ(link_from(graph, "h4", "s0-b2-cpu").protocol, Protocol::kC2c);
}

}  // namespace
}  // namespace weft::topologies
