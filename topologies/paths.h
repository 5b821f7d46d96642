/// Which ways through a fabric are the nearest.
#pragma once

#include <functional>

#include "topologies/graph.h"

namespace weft::topologies {

inline constexpr std::int64_t kUnreachable = std::numeric_limits<std::int64_t>::max();

/// What a link adds to a path's distance; the same from both ends. In a fabric of one kind of link
/// the nearest path has the fewest. Otherwise traffic stays inside a server where it can, and takes
/// a spine before it crosses a server to change rails. It takes the scale-up network before PCIe,
/// unless its `destination` is memory or storage.
std::int64_t length_of(const Graph& graph, NodeId node, const LinkPlan& link, NodeId destination);

/// Whether `node` passes frames on.
inline bool relays(const Graph& graph, NodeId node) {
  return !graph.is_endpoint(node) || (graph.is_host(node) && graph.links(node).size() > 1);
}

/// Whether `node` is a host whose only link leads to a switch, so that every way to it is the way
/// to that switch and one link more.
inline bool hangs_on_switch(const Graph& graph, NodeId node) {
  const auto& links = graph.links(node);
  return graph.is_host(node) && links.size() == 1 && !graph.is_endpoint(links.front().peer);
}

/// An endpoint's only link has no way round it, so routes keep to it while it is down.
bool has_way_round(const Graph& graph, NodeId node, const LinkPlan& link);
inline bool is_routed_over(const Graph& graph, NodeId node, const LinkPlan& link, Time time) {
  return link.changes.empty() || state_at(link, time).carries() ||
         !has_way_round(graph, node, link);
}

struct Reach {
  std::int64_t distance = kUnreachable;
  /// The slowest link on the fastest of the nearest paths, as the rate of an Ethernet link that
  /// would carry as many full packets.
  Rate rate;
};

struct Search {
  /// With a time, over the links that are routed over then.
  std::optional<Time> time;
  /// Paths lead through nodes of this role alone.
  std::optional<Role> among;
  /// Of a full packet.
  Bytes payload{4096};
  /// Gets the nodes that were reached, nearest first.
  std::vector<NodeId>* order = nullptr;
};

/// By node, the way to `destination`.
std::vector<Reach> reach_to(const Graph& graph, NodeId destination, const Search& search = {});

/// The rate of an Ethernet link that would carry as many packets of `payload` as `link` does.
Rate ethernet_rate(const LinkPlan& link, Bytes payload);

/// The links that are `wanted` and nearest to `endpoint` in its PCIe tree, its own included, each
/// with the node at its near end.
std::vector<std::pair<NodeId, const LinkPlan*>> nearest_in_pcie_tree(
    const Graph& graph, NodeId endpoint, const std::function<bool(const LinkPlan&)>& wanted);

/// The cable by which an endpoint's own traffic leaves: its own, or else that of the nearest NIC
/// in its PCIe tree. Null if there is none.
const LinkPlan* own_cable(const Graph& graph, NodeId endpoint);

/// The port by which a node of a PCIe tree reaches the nearest memory, if it reaches any.
std::optional<PortId> port_to_memory(const Graph& graph, NodeId node);

/// By node, the lowest of the nodes that it reaches without a cable.
std::vector<NodeId> domains_of_nodes(const Graph& graph);
/// By host, the lowest host of its server, or of all that a scale-up network joins to it.
std::vector<NodeId> scale_up_domains(const Graph& graph);

}  // namespace weft::topologies
