#include <gmock/gmock.h>

#include <set>

#include "tests/property.h"
#include "topologies/pair_search.h"
#include "topologies/routes.h"
#include "topologies/survey.h"
#include "topologies/topology.h"

namespace weft::topologies {
namespace {

using testing::ElementsAre;

NodeId id(const Graph& graph, std::string_view name) { return graph.find(name).value(); }

std::vector<std::string> next_hops(const Graph& graph, const std::vector<RouteTable>& tables,
                                   std::string_view at, std::string_view destination) {
  std::vector<std::string> names;
  const NodeId node = id(graph, at);
  for (const PortId port : tables[number(node)].next_hops(id(graph, destination))) {
    names.push_back(graph.name(graph.links(node)[number(port)].peer));
  }
  return names;
}

TEST(Routes, HoldEveryShortestPathAndFollowALinkThatGoesDown) {
  Graph graph = LeafSpine{}.build();
  graph.plan_change(id(graph, "spine0"), PortId{1}, {.at = microseconds(5), .up = false});
  const auto before = compute_routes(graph, Time{}, {});
  EXPECT_THAT(next_hops(graph, before, "leaf0", "h1"), ElementsAre("h1"));
  EXPECT_THAT(next_hops(graph, before, "leaf0", "h5"), ElementsAre("spine0", "spine1"));
  EXPECT_THAT(next_hops(graph, before, "leaf0", "spine0"), ElementsAre());

  const auto after = compute_routes(graph, microseconds(5), std::array{id(graph, "spine0")});
  EXPECT_THAT(next_hops(graph, after, "leaf0", "h5"), ElementsAre("spine1"));
  EXPECT_THAT(next_hops(graph, after, "spine0", "h5"), ElementsAre("leaf0"));
  EXPECT_THAT(next_hops(graph, after, "leaf1", "spine0"), ElementsAre("spine1"));
  EXPECT_THAT(next_hops(graph, after, "leaf1", "spine1"), ElementsAre());
}

TEST(Routes, GrowWithPortsAndNotWithHosts) {
  for (const RouteTable& table : compute_routes(FatTree{.k = 12}.build(), Time{}, {})) {
    EXPECT_LE(table.entries.size(), 12 + 3);
  }
}

TEST(Routes, OfRailsGrowWithRailsAndPortsAndNotWithServers) {
  RailOnly rails;
  rails.servers = 256;
  rails.rails = 4;
  rails.switches.radix = 32;
  // For each rail a leaf has its 16 hosts and the servers to either side; then come the switches.
  for (const RouteTable& table : compute_routes(rails.build(), Time{}, {})) {
    EXPECT_LE(table.entries.size(), 4 * (16 + 2) + 1);
  }
}

/// Servers of three hosts, with links of several kinds and rates, of which some are down.
Graph tangled_servers(Random& random) {
  Graph graph;
  const auto hosts = graph.add_hosts(9);
  const NodeId storage = graph.add("storage", {Role::kStorage});
  const auto switches = graph.add_switches("s", 5);
  const auto any = [&](const std::vector<NodeId>& nodes) {
    return nodes[random.below(nodes.size())];
  };
  const bool has_even_cables = random.chance(0.5);
  const auto join = [&](NodeId a, NodeId b, Protocol protocol) {
    if (a == b) return;
    const std::uint64_t steps = protocol == Protocol::kEthernet && has_even_cables ? 1 : 4;
    const Rate rate = gbps(100 + 100 * static_cast<std::int64_t>(random.below(steps)));
    const PortId port = graph.connect(a, b, {.rate = rate, .protocol = protocol});
    if (random.chance(0.1)) graph.plan_change(a, port, {.up = false});
  };
  for (std::size_t first = 0; first < hosts.size(); first += 3) graph.add_server({hosts[first], 3});
  for (const NodeId host : hosts) join(host, any(switches), Protocol::kEthernet);
  join(storage, any(switches), Protocol::kEthernet);
  for (int link = 0; link < 6; ++link) {
    join(any(switches), any(switches), Protocol::kEthernet);
    join(any(hosts), any(hosts), Protocol::kScaleUp);
  }
  return graph;
}

std::vector<PortId> nearer_ports(const Graph& graph, NodeId node, NodeId to,
                                 std::span<const Reach> reach) {
  std::vector<PortId> ports;
  for (std::size_t port = 0; port < graph.links(node).size(); ++port) {
    const LinkPlan& link = graph.links(node)[port];
    const std::int64_t gain = reach[number(node)].distance - reach[number(link.peer)].distance;
    if (gain == length_of(graph, node, link, to) && is_routed_over(graph, node, link, Time{}) &&
        (link.peer == to || relays(graph, link.peer))) {
      ports.push_back(static_cast<PortId>(port));
    }
  }
  return ports;
}

TEST(Routes, AgreeWithAFreshSearchForEachDestination) {
  check_property([](std::uint64_t seed) {
    Random random{seed};
    const Graph graph = tangled_servers(random);
    const std::array addressed{id(graph, "s3"), id(graph, "s4")};
    const auto tables = compute_routes(graph, Time{}, addressed);
    for (std::size_t index = 0; index < graph.size(); ++index) {
      const NodeId to = node_id(index);
      if (!graph.is_endpoint(to) && to < addressed.front()) continue;
      const auto reach = reach_to(graph, to, {.time = Time{}});
      for (std::size_t at = 0; at < graph.size(); ++at) {
        if (at == index || !has_routes(graph, node_id(at))) continue;
        RC_ASSERT(std::ranges::equal(tables[at].next_hops(to),
                                     nearer_ports(graph, node_id(at), to, reach)));
      }
    }
  });
}

TEST(PairSearch, GivesTheRatesOfASearchOfTheWholeFabric) {
  check_property([](std::uint64_t seed) {
    Random random{seed};
    const Graph graph = tangled_servers(random);
    PairSearch rates{graph, Bytes{4096}};
    NodeId to{};
    for (int question = 0; question < 40; ++question) {
      if (random.chance(0.3)) to = node_id(random.below(graph.size()));
      const std::size_t from = random.below(graph.size());
      const Reach reach = reach_to(graph, to)[from];
      RC_ASSERT(rates.rate_between(node_id(from), to).value_or(Rate{}).count() ==
                reach.rate.count());
    }
  });
}

TEST(PairSearch, ListsJustTheNodesThatRoutesLeadThrough) {
  check_property([](std::uint64_t seed) {
    Random random{seed};
    const Graph graph = tangled_servers(random);
    PairSearch search{graph, Bytes{4096}};
    NodeId to{};
    for (int question = 0; question < 20; ++question) {
      if (random.chance(0.3)) to = node_id(random.below(graph.size()));
      const NodeId from = node_id(random.below(graph.size()));
      const auto reach = reach_to(graph, to, {.time = Time{}});
      std::set<std::pair<std::int64_t, NodeId>> expected;
      for (std::vector open{from}; !open.empty() && reach[number(from)].distance != kUnreachable;) {
        const NodeId node = open.back();
        open.pop_back();
        if (!expected.emplace(reach[number(node)].distance, node).second) continue;
        for (const PortId port : nearer_ports(graph, node, to, reach)) {
          open.push_back(graph.links(node)[number(port)].peer);
        }
      }
      RC_ASSERT(std::ranges::equal(search.nodes_between(from, to, Time{}), expected));
    }
  });
}

TEST(Routes, AgreeWithFloydWarshallOnRandomGraphs) {
  check_property([](std::uint64_t seed) {
    Random random{seed};
    Graph graph;
    const auto hosts = graph.add_hosts(6);
    const auto switches = graph.add_switches("s", 5);
    for (const NodeId host : hosts) graph.connect(host, switches[random.below(5)], {});
    for (std::size_t i = 1; i < 5; ++i) {
      graph.connect(switches[i], switches[random.below(i)], {});
      if (random.chance(0.7)) graph.connect(switches[i], switches[random.below(i)], {});
    }
    std::vector distance(11, std::vector(11, 99));
    for (std::size_t a = 0; a < 11; ++a) {
      distance[a][a] = 0;
      for (const LinkPlan& link : graph.links(node_id(a))) distance[a][number(link.peer)] = 1;
    }
    for (std::size_t via = 0; via < 11; ++via) {
      for (auto& row : distance) {
        for (std::size_t b = 0; b < 11; ++b) row[b] = std::min(row[b], row[via] + distance[via][b]);
      }
    }

    int farthest = 0;
    for (const auto& row : std::span{distance}.first(6)) {
      farthest = std::max(farthest, std::ranges::max(std::span{row}.first(6)));
    }
    RC_ASSERT(diameter(graph) == farthest);

    const auto tables = compute_routes(graph, Time{}, switches);
    for (const NodeId at : switches) {
      for (std::size_t to = 0; to < 11; ++to) {
        std::vector<PortId> expected;
        for (std::size_t port = 0; port < graph.links(at).size(); ++port) {
          if (distance[number(graph.links(at)[port].peer)][to] < distance[number(at)][to]) {
            expected.push_back(static_cast<PortId>(port));
          }
        }
        RC_ASSERT(std::ranges::equal(tables[number(at)].next_hops(node_id(to)), expected));
      }
    }
  });
}

}  // namespace
}  // namespace weft::topologies
