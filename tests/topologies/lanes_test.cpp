/// Routes on credit links are free of deadlock: no buffers wait for one another in a cycle.
#include <gmock/gmock.h>

#include <map>
#include <set>

#include "tests/property.h"
#include "topologies/routes.h"
#include "topologies/topology.h"

namespace weft::topologies {
namespace {

/// Dally and Seitz's channel dependency graph, from every entry of every table.
class Dependencies {
 public:
  Dependencies(const Graph& graph, bool with_lanes) : with_lanes_(with_lanes) {
    const auto tables = compute_routes(graph, Time{}, {});
    for (std::size_t to = 0; to < graph.hosts(); ++to) {
      for (std::size_t from = 0; from < graph.size(); ++from) {
        if (from != to) add(graph, tables, node_id(from), node_id(to));
      }
    }
  }

  bool has_cycle() {
    return std::ranges::any_of(next_, [&](const auto& each) { return leads_back(each.first); });
  }

 private:
  using Buffer = std::tuple<NodeId, PortId, VirtualLane>;

  void add(const Graph& graph, const std::vector<RouteTable>& tables, NodeId node, NodeId to) {
    const auto lane = [&](NodeId at) {
      return with_lanes_ ? tables[number(at)].find(to).lane : VirtualLane{};
    };
    for (const PortId port : tables[number(node)].next_hops(to)) {
      const NodeId peer = graph.links(node)[number(port)].peer;
      if (peer == to) continue;
      for (const PortId onward : tables[number(peer)].next_hops(to)) {
        next_[{node, port, lane(node)}].insert({peer, onward, lane(peer)});
      }
    }
  }

  bool leads_back(const Buffer& buffer) {
    if (cleared_.contains(buffer) || !next_.contains(buffer)) return false;
    if (!path_.insert(buffer).second) return true;
    if (std::ranges::any_of(next_.at(buffer), [&](const Buffer& b) { return leads_back(b); })) {
      return true;
    }
    cleared_.insert(buffer);
    return false;
  }

  bool with_lanes_;
  std::map<Buffer, std::set<Buffer>> next_;
  std::set<Buffer> path_;
  std::set<Buffer> cleared_;
};

TEST(Lanes, BreakTheCyclesOfEveryDirectNetwork) {
  const std::vector<Topology> fabrics{Ring{7}, Torus{{4, 5, 4}}, Torus{{4, 8}, true},
                                      UbMesh{{3, 3, 3}},
                                      Dragonfly{.groups = 5,
                                                .routers_per_group = 2,
                                                .hosts_per_router = 1,
                                                .global_links_per_router = 2}};
  for (const Topology& fabric : fabrics) {
    const Graph graph = build(fabric);
    EXPECT_TRUE(Dependencies(graph, false).has_cycle()) << graph.size();
    EXPECT_FALSE(Dependencies(graph, true).has_cycle()) << graph.size();
  }
}

TEST(Lanes, BreakTheCyclesOfRandomGraphsWithDeadLinks) {
  int cyclic = 0;
  check_property([&](std::uint64_t seed) {
    Random random{seed};
    Graph graph;
    graph.add_hosts(9);
    graph.add_switches("s", 4);
    for (std::size_t i = 1; i < graph.size(); ++i) {
      for (std::uint64_t left = 1 + random.below(2); left > 0; --left) {
        const auto protocol = random.chance(0.5) ? Protocol::kInfiniband : Protocol::kScaleUp;
        const PortId port =
            graph.connect(node_id(i), node_id(random.below(i)), {.protocol = protocol},
                          {.precedence = static_cast<std::uint8_t>(random.below(2))});
        if (random.chance(0.1)) graph.plan_change(node_id(i), port, {.up = false});
      }
    }
    RC_ASSERT(!Dependencies(graph, true).has_cycle());
    cyclic += Dependencies(graph, false).has_cycle() ? 1 : 0;
  });
  EXPECT_GT(cyclic, 0);
}

TEST(Lanes, ATreeNeedsOnlyOne) {
  const Graph graph = FatTree{.k = 4, .link = {.protocol = Protocol::kInfiniband}}.build();
  for (const RouteTable& table : compute_routes(graph, Time{}, {})) {
    for (const RouteTable::Entry& entry : table.entries) EXPECT_EQ(entry.lane, VirtualLane{});
  }
}

}  // namespace
}  // namespace weft::topologies
